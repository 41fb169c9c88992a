/* Searches for the highest rate of events that meets a latency limit. It doubles or halves the rate until one
 * step has passed and one has failed, and then bisects. */
#ifndef TD_CLIENT_TRACKCTL_LOAD_SEARCH_H
#define TD_CLIENT_TRACKCTL_LOAD_SEARCH_H

#include <math.h>
#include <stdbool.h>

/* The search gives up after this many steps. */
enum { MAX_TRIALS = 16 };

/* The rates that bracket the answer so far, in events a second. Start with it zeroed. */
typedef struct {
    double highest_passed, lowest_failed;
    int trials;
} rate_search;

/* Records whether `rate` passed. Returns the next rate to try, or 0 once the answer is known to 5%. */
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
