/* The search for the highest rate that passes: doubling or halving, then bisection. */
#ifndef TD_CLIENT_TRACKCTL_LOAD_SEARCH_H
#define TD_CLIENT_TRACKCTL_LOAD_SEARCH_H

#include <math.h>
#include <stdbool.h>

enum { MAX_TRIALS = 16 };

/* Start from zeros. */
typedef struct {
    double highest_passed, lowest_failed;
    int trials;
} rate_search;

/* Records a trial, and gives the next rate to try; or 0 once the answer is known to 5%. */
static inline double search_next(rate_search *search, double rate, bool passed)
{
    *(passed ? &search->highest_passed : &search->lowest_failed) = rate;
    const double low = search->highest_passed, high = search->lowest_failed;
    if (++search->trials == MAX_TRIALS)
        return 0;
    if (low == 0 || high == 0)
        return passed ? 2 * rate : rate / 2;
    return high / low > 1.05 ? sqrt(low * high) : 0;
}

#endif
