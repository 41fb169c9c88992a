#include "server/schedule/pace.h"

#include <math.h>

#include "common/macros.h"
#include "proto/clock.h"

enum {
    STALE_US = 10 * TD_US_PER_S,
    SURPRISE = 4, /* one batch counts as at most this many times slower than expected */
    MEMORY_BATCHES = 8,
};

double td_pace_us_per_row(const td_pace *pace)
{
    return pace->batches > 0 ? pace->us / pace->rows : 0;
}

double td_pace_hopeful_us_per_row(const td_pace *pace, int64_t now_us)
{
    if (pace->batches < 2)
        return td_pace_us_per_row(pace) / SURPRISE;
    return td_pace_us_per_row(pace) / (now_us - pace->measured_us > STALE_US ? SURPRISE : 1);
}

void td_pace_learn_time(td_pace *pace, int64_t rows, double us, int64_t now_us)
{
    /* The first batch pays for allocations, so the second replaces it. */
    const double weight = 1.0 / TD_MAX(pace->batches, 1);
    if (pace->batches >= 2)
        us = fmin(us, SURPRISE * td_pace_us_per_row(pace) * (double)rows);
    pace->us += weight * (fmax(us, 1) - pace->us);
    pace->rows += weight * ((double)rows - pace->rows);
    pace->batches = TD_MIN(pace->batches + 1, MEMORY_BATCHES);
    pace->measured_us = now_us;
    if (pace->fitting_rows > 0 && 2 * rows > pace->fitting_rows)
        pace->fitting_rows += TD_CEIL_DIV(pace->fitting_rows, 64);
}

void td_pace_learn_shortage(td_pace *pace, int64_t rows)
{
    pace->fitting_rows = TD_CEIL_DIV(rows, 2);
}

void td_pace_learn_unfit(td_pace *pace, int64_t rows, int64_t now_us)
{
    if (!td_pace_seems_unfit(pace, rows, now_us))
        pace->unfit_rows = rows;
    pace->unfit_until_us = now_us + STALE_US;
}

bool td_pace_seems_unfit(const td_pace *pace, int64_t rows, int64_t now_us)
{
    return now_us < pace->unfit_until_us && rows >= pace->unfit_rows;
}
