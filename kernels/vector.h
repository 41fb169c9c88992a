/* The vocabulary in which kernels are written once for every device.
 *
 * An item kernel is plain scalar C, and is one thread on a GPU. A wide kernel works on TD_ELEMENTS floats at
 * a time: a SIMD register on a CPU, a warp on a GPU. Its scalars and its control flow must be the same in
 * every element, and it writes scalars to memory only under td_is_leader().
 *
 * Everything here but td_fma and td_exp gives the same bits on every device. */
#ifndef TD_KERNELS_VECTOR_H
#define TD_KERNELS_VECTOR_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernels/quad.h"

#ifdef TD_CUDA
#include "kernels/vector_cuda.h"
#else
#include "kernels/vector_cpu.h"
#endif

TD_INLINE td_mask td_between(td_vf low, td_vf value, td_vf high)
{
    return td_less_equal(low, value) & td_less_equal(value, high);
}

/* The first `count` elements. */
TD_INLINE td_mask td_first_elements(int count)
{
    return td_less(td_to_float(td_element_index()), td_splat((float)count));
}

TD_INLINE td_vf td_abs(td_vf value)
{
    return td_from_bits(td_to_bits(value) & INT32_MAX);
}

/* The bits of an index in every element, to be stored in a column of floats. */
TD_INLINE td_vf td_splat_index(int32_t index)
{
    return td_from_bits(td_to_bits(td_splat(0)) | index);
}

/* The inverse of td_mask_bits. */
TD_INLINE td_mask td_named_elements(uint32_t bits)
{
    return td_equal((td_to_bits(td_splat_index((int32_t)bits)) >> td_element_index()) & 1, 1);
}

/* An index that td_from_bits put in a column of floats. */
TD_INLINE int32_t td_index_at(const float *column, int64_t at)
{
    const float bits = column[at]; /* one load; nvcc would copy from `column` byte by byte */
    int32_t index;
    memcpy(&index, &bits, sizeof index);
    return index;
}

/* The index of the lowest element in `*bits`, which is then cleared. */
TD_INLINE int td_take_element(uint32_t *bits)
{
    const int element = td_count_bits((*bits - 1) & ~*bits);
    *bits &= *bits - 1;
    return element;
}

#endif
