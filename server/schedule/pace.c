#include "server/schedule/pace.h"

#include <math.h>

#include "common/macros.h"
#include "proto/clock.h"

/* These constants are empirical. They trade following a real change quickly against being misled by noise. */
enum {
    /* How long a measurement of speed, or the finding that an event was too large, is trusted. */
    STALE_US = 10 * TD_US_PER_S,
    /* A batch counts as at most this many times slower than expected, so one hiccup cannot spoil the average.
     * For the optimistic time, a device with no trusted measurement counts as this many times faster. */
    SURPRISE_FACTOR = 4,
    /* Each new batch has a weight of one in this many, once there have been as many. */
    AVERAGED_BATCHES = 8,
    /* After a shortage, each batch of over half of max_batch_rows that fits raises that limit by one part in
     * this many. So it doubles in about 45 batches. */
    REGROWTH_DIVISOR = 64,
};

double td_pace_us_per_row(const td_pace *pace)
{
    return pace->batches > 0 ? pace->us / pace->rows : 0;
}

double td_pace_optimistic_us_per_row(const td_pace *pace, int64_t now_us)
{
    if (pace->batches < 2)
        return td_pace_us_per_row(pace) / SURPRISE_FACTOR;
    return td_pace_us_per_row(pace) / (now_us - pace->measured_us > STALE_US ? SURPRISE_FACTOR : 1);
}

void td_pace_learn_time(td_pace *pace, int64_t rows, double us, int64_t now_us)
{
    /* The first batch's time includes allocating memory, so the second batch replaces it in full. */
    const double weight = 1.0 / TD_MAX(pace->batches, 1);
    if (pace->batches >= 2)
        us = fmin(us, SURPRISE_FACTOR * td_pace_us_per_row(pace) * (double)rows);
    pace->us += weight * (fmax(us, 1) - pace->us);
    pace->rows += weight * ((double)rows - pace->rows);
    pace->batches = TD_MIN(pace->batches + 1, AVERAGED_BATCHES);
    pace->measured_us = now_us;
    if (pace->max_batch_rows > 0 && 2 * rows > pace->max_batch_rows)
        pace->max_batch_rows += TD_CEIL_DIV(pace->max_batch_rows, REGROWTH_DIVISOR);
}

void td_pace_learn_shortage(td_pace *pace, int64_t rows)
{
    pace->max_batch_rows = TD_CEIL_DIV(rows, 2);
}

void td_pace_learn_too_large(td_pace *pace, int64_t rows, int64_t now_us)
{
    if (!td_pace_seems_too_large(pace, rows, now_us))
        pace->too_large_rows = rows;
    pace->too_large_until_us = now_us + STALE_US;
}

bool td_pace_seems_too_large(const td_pace *pace, int64_t rows, int64_t now_us)
{
    return now_us < pace->too_large_until_us && rows >= pace->too_large_rows;
}
