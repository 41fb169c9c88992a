/* Searches a list of offsets, such as the first row of each event. */
#ifndef TD_KERNELS_RANGES_H
#define TD_KERNELS_RANGES_H

#include "kernels/vector.h"

/* The number of the range that holds `at`, among `count` ranges that lie end to end. Range i starts at
 * first[i], and may be empty. */
TD_INLINE int32_t td_range_of(const int32_t *first, int32_t count, int32_t at)
{
    int32_t range = 0;
    for (int32_t left = count; left > 1; left -= left / 2)
        range += first[range + left / 2] <= at ? left / 2 : 0;
    return range;
}

#endif
