/* The key by which every device's `sort` orders rows. */
#ifndef TD_KERNELS_WIDE_KEY_H
#define TD_KERNELS_WIDE_KEY_H

#include "kernels/lanes.h"
#include "kernels/sort_args.h"

TD_INLINE uint64_t td_wide_key(const td_sort_args *sort, int32_t row)
{
    uint64_t key = 0;
    TD_UNROLL
    for (int i = 0; i < TD_MAX_SORT_KEYS; i++)
        if (i < sort->column_count)
            key |= (uint64_t)(uint32_t)td_index_at((const float *)sort->columns[i], row) << sort->shifts[i];
    return key;
}

/* The value of the last key, which has a limit. */
TD_INLINE int32_t td_last_key(const td_sort_args *sort, uint64_t wide_key)
{
    return sort->last_bits > 0 ? (int32_t)(wide_key >> (sort->bits - sort->last_bits)) : 0;
}

#endif
