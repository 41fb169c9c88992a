/* Reads a td_hit_batch from a kernel. */
#ifndef TD_KERNELS_HIT_LOOKUP_H
#define TD_KERNELS_HIT_LOOKUP_H

#include "kernels/hits.h"
#include "kernels/vector.h"

/* The number of the event that a row of the batch belongs to. */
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

/* A hit's variance, in mm^2: the request's if that is above zero, or else `otherwise`. `first` is where the
 * event starts in `column`, or TD_NO_COLUMN. */
TD_INLINE float td_variance(const float *column, int32_t first, int32_t row_in_event, float otherwise)
{
    const float given = first == TD_NO_COLUMN ? 0 : column[first + row_in_event];
    const float least = 1e-8F; /* mm^2; about the rounding error of a position, squared */
    return given > least ? given : given > 0 ? least : otherwise;
}

#endif
