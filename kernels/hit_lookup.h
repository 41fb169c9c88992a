/* Reads a td_hit_batch from a kernel. */
#ifndef TD_KERNELS_HIT_LOOKUP_H
#define TD_KERNELS_HIT_LOOKUP_H

#include "kernels/hits.h"
#include "kernels/lanes.h"

TD_INLINE int32_t td_event_of_row(const td_hit_batch *batch, int64_t row)
{
    int32_t low = 0, high = batch->event_count - 1;
    while (low < high) {
        const int32_t middle = (low + high + 1) / 2;
        if (batch->events[middle].first_hit <= row)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

#endif
