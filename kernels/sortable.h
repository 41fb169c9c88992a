/* Integers that sort as floats do. */
#ifndef TD_KERNELS_SORTABLE_H
#define TD_KERNELS_SORTABLE_H

#include "kernels/vector.h"

/* Signed, for td_atomic_min. */
TD_INLINE int32_t td_signed_sortable(float value)
{
    const int32_t bits = td_index_at(&value, 0);
    return bits < 0 ? bits ^ INT32_MAX : bits;
}

/* Unsigned, for a sort key. */
TD_INLINE uint32_t td_sortable(float value)
{
    return (uint32_t)td_signed_sortable(value) ^ 0x80000000U;
}

#endif
