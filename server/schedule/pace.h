/* What running one model on one device has shown of its speed and its memory. Start from zeros. */
#ifndef TD_SERVER_SCHEDULE_PACE_H
#define TD_SERVER_SCHEDULE_PACE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    double us, rows; /* of a typical recent batch, had it had the device to itself */
    int batches;
    int64_t measured_us;
    int64_t fitting_rows; /* the most that a batch should have, after one did not fit; 0 for any */
    int64_t unfit_rows, unfit_until_us;
} td_pace;

/* 0 until a batch has been timed. */
double td_pace_us_per_row(const td_pace *pace);
/* The same, but lower if it has not been timed lately, so that one bad spell does not idle a device for ever.
 */
double td_pace_hopeful_us_per_row(const td_pace *pace, int64_t now_us);
void td_pace_learn_time(td_pace *pace, int64_t rows, double us, int64_t now_us);

/* A batch of several events ran short of memory. */
void td_pace_learn_shortage(td_pace *pace, int64_t rows);
/* One event was too large for the device. Others as large are then better sent elsewhere, for a while. */
void td_pace_learn_unfit(td_pace *pace, int64_t rows, int64_t now_us);
bool td_pace_seems_unfit(const td_pace *pace, int64_t rows, int64_t now_us);

#endif
