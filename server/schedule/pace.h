/* A pace is what the schedule has learnt about one model on one device: how long a row takes, and how many
 * rows fit in memory. Times are in microseconds. */
#ifndef TD_SERVER_SCHEDULE_PACE_H
#define TD_SERVER_SCHEDULE_PACE_H

#include <stdbool.h>
#include <stdint.h>

/* A zeroed pace knows nothing yet. */
typedef struct {
    double us, rows;        /* moving averages of a batch's time with the device to itself, and of its rows */
    int batches;            /* the batches timed so far, up to the number that the averages span */
    int64_t measured_us;    /* when a batch was last timed */
    int64_t max_batch_rows; /* a limit on a batch's rows, set when one ran out of memory; 0 for no limit */
    int64_t too_large_rows, too_large_until_us; /* events of this many rows go elsewhere until this time */
} td_pace;

/* Returns the expected time for one row, or 0 if no batch has been timed. */
double td_pace_us_per_row(const td_pace *pace);
/* Returns the time for one row by which devices are compared. It is a fraction of the expected time if the
 * measurement is old or rests on one batch. A device that was once slow thus gets work again, and is timed
 * again, where otherwise it would stay idle for ever. */
double td_pace_optimistic_us_per_row(const td_pace *pace, int64_t now_us);
/* Records that a batch of `rows` would have taken `us` with the device to itself. */
void td_pace_learn_time(td_pace *pace, int64_t rows, double us, int64_t now_us);

/* Records that a batch of several events, with `rows` in all, ran out of memory. Later batches start at half
 * that size. */
void td_pace_learn_shortage(td_pace *pace, int64_t rows);
/* Records that a single event of `rows` did not fit in the device's memory. */
void td_pace_learn_too_large(td_pace *pace, int64_t rows, int64_t now_us);
/* Whether an event of no more than `rows` has lately been too large for the device. */
bool td_pace_seems_too_large(const td_pace *pace, int64_t rows, int64_t now_us);

#endif
