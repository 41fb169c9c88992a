/* The vector operations in which a kernel is written once for every device.
 *
 * There are two sorts of kernel. An item kernel is plain scalar C, and is one thread on a GPU. A wide kernel
 * works on vectors of TD_ELEMENTS values: a SIMD register on a CPU, or a warp on a GPU, with one thread for
 * each element. td_vf is a vector of floats, td_vi one of 32-bit integers, and td_mask one of truth values.
 * C's arithmetic operators work on them element by element.
 *
 * On a GPU, every thread of the warp runs a wide kernel's scalar code too. So its scalars and its control
 * flow must be the same in every element, and it writes scalars to memory only under td_is_leader().
 *
 * A column of floats may hold integer indices, bit for bit. Comments call these "indices as bits".
 *
 * kernels/vector_cpu.h documents the operations that each device defines. All but td_fma, and td_exp which
 * uses it, give the same bits on every device. */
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

/* Runs a step for each of up to TD_ABREAST vectors. `left` rows remain, of which there must be some. */
#define TD_EACH_ABREAST(i, left)                                                                             \
    for (int32_t i = 0; (i) == 0 || ((i) < TD_ABREAST && (i)*TD_ELEMENTS < (left)); (i)++)

#define TD_ALL_ELEMENTS (UINT32_MAX >> (32 - TD_ELEMENTS)) /* as td_mask_bits would give them */

/* Whether low <= value <= high. It is false for a NaN. */
TD_INLINE td_mask td_between(td_vf low, td_vf value, td_vf high)
{
    return td_less_equal(low, value) & td_less_equal(value, high);
}

/* A mask that is true in the first `count` elements. */
TD_INLINE td_mask td_first_elements(int count)
{
    return td_less(td_to_float(td_element_index()), td_splat((float)count));
}

/* The same as bits, for a `count` of at least 1. */
TD_INLINE uint32_t td_first_bits(int64_t count)
{
    return TD_ALL_ELEMENTS >> (count < TD_ELEMENTS ? TD_ELEMENTS - count : 0);
}

TD_INLINE td_vf td_abs(td_vf value)
{
    return td_from_bits(td_to_bits(value) & INT32_MAX);
}

/* A vector with `index` in every element, as bits. */
TD_INLINE td_vf td_splat_index(int32_t index)
{
    return td_from_bits(td_to_bits(td_splat(0)) | index);
}

/* A mask that is true in element i if bit i is set: the inverse of td_mask_bits. */
TD_INLINE td_mask td_named_elements(uint32_t bits)
{
    return td_equal((td_to_bits(td_splat_index((int32_t)bits)) >> td_element_index()) & 1, 1);
}

/* Reads an index that is stored as bits in a column of floats. */
TD_INLINE int32_t td_index_at(const float *column, int64_t at)
{
    const float bits = column[at]; /* one load; nvcc would copy from `column` byte by byte */
    int32_t index;
    memcpy(&index, &bits, sizeof index);
    return index;
}

/* Clears the lowest bit that is set in `*bits`, and returns its number. `*bits` must not be zero. */
TD_INLINE int td_take_element(uint32_t *bits)
{
    const int element = td_count_bits((*bits - 1) & ~*bits);
    *bits &= *bits - 1;
    return element;
}

#endif
