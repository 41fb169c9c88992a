/* Turns floats into integers that sort in the same order, since atomics and radix sorts take only
 * integers. */
#ifndef TD_KERNELS_SORTABLE_H
#define TD_KERNELS_SORTABLE_H

#include "kernels/vector.h"

/* The signed form, for td_atomic_min. */
TD_INLINE int32_t td_signed_sortable(float value)
{
    const int32_t bits = td_index_at(&value, 0);
    return bits < 0 ? bits ^ INT32_MAX : bits;
}

/* The unsigned form, for a sort key. */
TD_INLINE uint32_t td_sortable(float value)
{
    return (uint32_t)td_signed_sortable(value) ^ 0x80000000U;
}

#endif
