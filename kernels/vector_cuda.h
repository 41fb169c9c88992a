/* The operations of kernels/vector.h on a GPU, where a vector is a warp and each thread holds one element.
 * kernels/vector_cpu.h documents them. Blocks must be one-dimensional, and made of whole warps. */
#ifndef TD_KERNELS_VECTOR_CUDA_H
#define TD_KERNELS_VECTOR_CUDA_H

#define TD_INLINE static __device__ __forceinline__
#define TD_APART TD_INLINE
#define TD_UNROLL _Pragma("unroll")
#define TD_ELEMENTS 32
#define TD_ABREAST 1
#define TD_WHOLE_WARP 0xFFFFFFFFU

typedef float td_vf;
typedef int32_t td_vi;
typedef bool td_mask;

// clang-format off
TD_INLINE td_vi td_element_index(void) { return (td_vi)(threadIdx.x % TD_ELEMENTS); }
TD_INLINE bool td_is_leader(void) { return td_element_index() == 0; }
TD_INLINE bool td_runs_element(int element) { return td_element_index() == element; }
TD_INLINE void td_sync_elements(void) { __syncwarp(); }
#define TD_EACH_ELEMENT(element, count) if (const int element = td_element_index(); (element) < (count))
TD_INLINE int32_t td_from_leader(int32_t value) { return __shfl_sync(TD_WHOLE_WARP, value, 0); }
TD_INLINE float td_own(td_vf value) { return value; }

TD_INLINE void td_prefetch(const void *) {}

TD_INLINE td_vf td_splat(float value) { return value; }
TD_INLINE td_vf td_load(const float *from) { return from[td_element_index()]; }
TD_INLINE void td_store(float *to, td_vf value) { to[td_element_index()] = value; }
TD_INLINE td_vf td_load_first(const float *from, int count) { return td_element_index() < count ? td_load(from) : 0.0F; }
TD_INLINE void td_store_first(float *to, td_vf value, int count) { if (td_element_index() < count) td_store(to, value); }
TD_INLINE td_vf td_load_padded(const float *from, int left) { return td_load_first(from, left); }
TD_INLINE void td_store_padded(float *to, td_vf value, int left) { td_store_first(to, value, left); }
TD_INLINE td_vf td_gather(const float *from, td_vi index) { return from[index]; }
TD_INLINE td_vi td_gather_ints(const int32_t *from, td_vi index) { return from[index]; }
TD_INLINE td_vf td_gather_rows(const float *from, td_vi row, int64_t stride) { return from[row * stride]; }

TD_INLINE td_vi td_to_bits(td_vf value) { return __float_as_int(value); }
TD_INLINE td_vf td_from_bits(td_vi bits) { return __int_as_float(bits); }
TD_INLINE td_vf td_to_float(td_vi value) { return (float)value; }
TD_INLINE td_vi td_truncate(td_vf value) { return (td_vi)value; }

TD_INLINE td_mask td_equal(td_vi a, int32_t b) { return a == b; }
TD_INLINE td_mask td_less(td_vf a, td_vf b) { return a < b; }
TD_INLINE td_mask td_less_equal(td_vf a, td_vf b) { return a <= b; }
TD_INLINE td_vf td_select(td_mask mask, td_vf yes, td_vf no) { return mask ? yes : no; }
TD_INLINE uint32_t td_mask_bits(td_mask mask) { return __ballot_sync(TD_WHOLE_WARP, mask); }
TD_INLINE uint32_t td_sign_bits(td_vi value) { return td_mask_bits(value < 0); }
TD_INLINE int td_count_bits(uint32_t bits) { return __popc(bits); }

TD_INLINE td_vf td_min(td_vf a, td_vf b) { return a < b ? a : b; }
TD_INLINE td_vf td_max(td_vf a, td_vf b) { return a > b ? a : b; }
TD_INLINE td_vi td_min_ints(td_vi a, td_vi b) { return a < b ? a : b; }
TD_INLINE td_vf td_sqrt(td_vf value) { return sqrtf(value); }
TD_INLINE td_vf td_fma(td_vf a, td_vf b, td_vf c) { return fmaf(a, b, c); }

TD_INLINE int32_t td_atomic_add(int32_t *to, int32_t value) { return atomicAdd(to, value); }
TD_INLINE int32_t td_atomic_exchange(int32_t *to, int32_t value) { return atomicExch(to, value); }
TD_INLINE int32_t td_atomic_min(int32_t *to, int32_t value) { return atomicMin(to, value); }
TD_INLINE void td_atomic_store(int32_t *to, int32_t value) { *(volatile int32_t *)to = value; }
TD_INLINE int32_t td_atomic_load(const int32_t *from) { return *(const volatile int32_t *)from; }
TD_INLINE uint64_t td_atomic_add64(uint64_t *to, uint64_t value) { return atomicAdd((unsigned long long *)to, value); }
TD_INLINE uint64_t td_atomic_load64(const uint64_t *from) { return *(const volatile uint64_t *)from; }
// clang-format on

TD_INLINE void td_gather_quads(const td_quad *from, const float *indices, td_vf parts[4])
{
    const float4 quad = *(const float4 *)&from[td_to_bits(td_load(indices))];
    parts[0] = quad.x;
    parts[1] = quad.y;
    parts[2] = quad.z;
    parts[3] = quad.w;
}

/* A guard bit above each half of `b` survives the subtraction unless that half has to borrow it. */
TD_INLINE td_vi td_halves_exceed(td_vi a, td_vi b)
{
    const int32_t guards = 0x40004000;
    return guards & ~(b + guards - a);
}

TD_INLINE void td_compress(float *to, td_vf value, uint32_t bits)
{
    const uint32_t own = 1U << td_element_index();
    if (bits & own)
        to[__popc(bits & (own - 1))] = value;
}

TD_INLINE void td_compress_indices(float *to, td_vf first, uint32_t bits)
{
    td_compress(to, td_from_bits(td_to_bits(first) + td_element_index()), bits);
}

TD_INLINE void td_repeat(float *to, float value, uint32_t bits)
{
    td_store_first(to, value, __popc(bits));
}

#endif
