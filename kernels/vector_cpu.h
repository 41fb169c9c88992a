/* The operations of kernels/vector.h, on the widest SIMD registers that the compiler's flags allow. Without
 * AVX2, those are the compiler's own 128-bit vectors: SSE2 or NEON.
 *
 * The comments here give each operation's contract on every device. */
#ifndef TD_KERNELS_VECTOR_CPU_H
#define TD_KERNELS_VECTOR_CPU_H

#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#ifdef __OPTIMIZE__
#define TD_INLINE static inline __attribute__((always_inline))
#else /* without optimisation, inlining everything would take minutes to compile */
#define TD_INLINE static inline
#endif

/* For a large step of a larger kernel. Compiled by itself, its loops keep more of their values in registers.
 */
#define TD_APART static __attribute__((noinline, unused))

#if defined(__AVX512F__)
#define TD_ELEMENTS 16
#define TD_ELEMENT_NUMBERS(f)                                                                                \
    f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)
#define TD_X86(operation) _mm512_##operation
#elif defined(__AVX2__)
#define TD_ELEMENTS 8
#define TD_ELEMENT_NUMBERS(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#define TD_X86(operation) _mm256_##operation
#else
#define TD_ELEMENTS 4
#define TD_ELEMENT_NUMBERS(f) f(0), f(1), f(2), f(3)
#ifdef __x86_64__
#define TD_X86(operation) _mm_##operation
#endif
#endif

typedef float td_vf __attribute__((vector_size(4 * TD_ELEMENTS)));
typedef int32_t td_vi __attribute__((vector_size(4 * TD_ELEMENTS)));
typedef float td_unaligned_vf __attribute__((vector_size(4 * TD_ELEMENTS), aligned(4)));

/* A long chain of dependent instructions leaves a CPU idle. So a kernel may take this many vectors through
 * one step of such a chain before the next: see TD_EACH_ABREAST. A GPU has other warps for that, and takes
 * one. */
#define TD_ABREAST 16

#define TD_UNROLL _Pragma("GCC unroll 32")
#define TD_ITSELF(n) (n)

// clang-format off
/* The vector 0, 1, 2, and so on. */
TD_INLINE td_vi td_element_index(void) { return (td_vi){TD_ELEMENT_NUMBERS(TD_ITSELF)}; }
/* Guards scalar code that must run once for the whole vector. On a GPU, only the warp's first thread
 * passes. */
TD_INLINE bool td_is_leader(void) { return true; }
/* Like td_is_leader, but on a GPU the thread of `element` passes, so it can read what it has just stored. */
TD_INLINE bool td_runs_element(int element) { (void)element; return true; }
/* A barrier. It must stand between one element's write to memory and another's read or write of that
 * memory. */
TD_INLINE void td_sync_elements(void) {}
/* Runs scalar code for each of the first `count` elements: in turn on a CPU, and side by side on a GPU. That
 * code may write to memory and take its own branches, but may use no operation that works across elements. */
#define TD_EACH_ELEMENT(element, count) for (int32_t element = 0; (element) < (count); (element)++)
/* Gives every element the value that the leader has. */
TD_INLINE int32_t td_from_leader(int32_t value) { return value; }
/* The scalar in a vector whose elements are all equal, as after td_splat. Item kernels may use it too. */
TD_INLINE float td_own(td_vf value) { return value[0]; }

/* Starts loading memory that will be read soon. It does nothing on a GPU, where other warps hide the wait. */
TD_INLINE void td_prefetch(const void *soon) { __builtin_prefetch(soon); }

/* A vector with `value` in every element. */
TD_INLINE td_vf td_splat(float value) { return value - (td_vf){0}; }
/* Load and store TD_ELEMENTS floats, which need no alignment. */
TD_INLINE td_vf td_load(const float *from) { return *(const td_unaligned_vf *)from; }
TD_INLINE void td_store(float *to, td_vf value) { *(td_unaligned_vf *)to = value; }
/* Load and store in an array that is padded to a CPU's vector, but not to a warp. `left` floats remain in it.
 * A CPU touches a whole vector, and a GPU only those floats. */
TD_INLINE td_vf td_load_padded(const float *from, int left) { (void)left; return td_load(from); }
TD_INLINE void td_store_padded(float *to, td_vf value, int left) { (void)left; td_store(to, value); }

/* td_to_bits and td_from_bits keep the bits. td_to_float and td_truncate convert the value. */
TD_INLINE td_vi td_to_bits(td_vf value) { return (td_vi)value; }
TD_INLINE td_vf td_from_bits(td_vi bits) { return (td_vf)bits; }
TD_INLINE td_vf td_to_float(td_vi value) { return __builtin_convertvector(value, td_vf); }
TD_INLINE td_vi td_truncate(td_vf value) { return __builtin_convertvector(value, td_vi); }
TD_INLINE int td_count_bits(uint32_t bits) { return __builtin_popcount(bits); }

/* Comparisons are false for a NaN. Masks combine with & and |. td_select gives `yes` where its mask is true,
 * and td_mask_bits sets bit i where element i is. */
#ifdef __AVX512F__
typedef __mmask16 td_mask;
TD_INLINE td_mask td_less(td_vf a, td_vf b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
TD_INLINE td_mask td_less_equal(td_vf a, td_vf b) { return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ); }
TD_INLINE td_mask td_equal(td_vi a, int32_t b) { return _mm512_cmpeq_epi32_mask((__m512i)a, _mm512_set1_epi32(b)); }
TD_INLINE td_vf td_select(td_mask mask, td_vf yes, td_vf no) { return _mm512_mask_blend_ps(mask, no, yes); }
TD_INLINE uint32_t td_mask_bits(td_mask mask) { return mask; }
#else
typedef td_vi td_mask;
TD_INLINE td_mask td_equal(td_vi a, int32_t b) { return a == b; }
TD_INLINE td_mask td_less(td_vf a, td_vf b) { return a < b; }
TD_INLINE td_mask td_less_equal(td_vf a, td_vf b) { return a <= b; }
TD_INLINE td_vf td_select(td_mask mask, td_vf yes, td_vf no) { return (td_vf)((mask & (td_vi)yes) | (~mask & (td_vi)no)); }
#ifdef __x86_64__
TD_INLINE uint32_t td_mask_bits(td_mask mask) { return (uint32_t)TD_X86(movemask_ps)((td_vf)mask); }
#else
TD_INLINE uint32_t td_mask_bits(td_mask mask) { return vaddvq_u32((uint32x4_t)(mask & (td_vi){1, 2, 4, 8})); }
#endif
#endif

/* td_min and td_max give `b` if either is NaN. */
#ifdef __x86_64__
TD_INLINE td_vf td_min(td_vf a, td_vf b) { return TD_X86(min_ps)(a, b); }
TD_INLINE td_vf td_max(td_vf a, td_vf b) { return TD_X86(max_ps)(a, b); }
TD_INLINE td_vf td_sqrt(td_vf value) { return TD_X86(sqrt_ps)(value); }
#else
TD_INLINE td_vf td_min(td_vf a, td_vf b) { return td_select(a < b, a, b); }
TD_INLINE td_vf td_max(td_vf a, td_vf b) { return td_select(a > b, a, b); }
TD_INLINE td_vf td_sqrt(td_vf value) { return vsqrtq_f32(value); }
#endif

/* a * b + c, rounded once or twice, depending on the instruction set. So networks may use it, but cuts may
 * not. */
#if defined(__FMA__)
TD_INLINE td_vf td_fma(td_vf a, td_vf b, td_vf c) { return TD_X86(fmadd_ps)(a, b, c); }
#elif defined(__aarch64__)
TD_INLINE td_vf td_fma(td_vf a, td_vf b, td_vf c) { return vfmaq_f32(c, a, b); }
#else
TD_INLINE td_vf td_fma(td_vf a, td_vf b, td_vf c) { return a * b + c; }
#endif

/* Atomics are on integers only, so that their order cannot change a result. They return the old value. */
TD_INLINE int32_t td_atomic_add(int32_t *to, int32_t value) { return __atomic_fetch_add(to, value, __ATOMIC_RELAXED); }
TD_INLINE int32_t td_atomic_exchange(int32_t *to, int32_t value) { return __atomic_exchange_n(to, value, __ATOMIC_RELAXED); }
TD_INLINE int32_t td_atomic_load(const int32_t *from) { return __atomic_load_n(from, __ATOMIC_RELAXED); }
TD_INLINE void td_atomic_store(int32_t *to, int32_t value) { __atomic_store_n(to, value, __ATOMIC_RELAXED); }
TD_INLINE uint64_t td_atomic_add64(uint64_t *to, uint64_t value) { return __atomic_fetch_add(to, value, __ATOMIC_RELAXED); }
TD_INLINE uint64_t td_atomic_load64(const uint64_t *from) { return __atomic_load_n(from, __ATOMIC_RELAXED); }
// clang-format on

/* Lowers `*to` to `value` if that is less, and returns the old value. */
TD_INLINE int32_t td_atomic_min(int32_t *to, int32_t value)
{
    int32_t seen = __atomic_load_n(to, __ATOMIC_RELAXED);
    while (value < seen &&
           !__atomic_compare_exchange_n(to, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
    return seen;
}

/* td_load_first and td_store_first touch only the first `count` floats, or a whole vector if `count` is more.
 * The other elements load as zero. */
TD_INLINE td_vf td_load_first(const float *from, int count)
{
#if defined(__AVX512F__)
    return _mm512_maskz_loadu_ps(
        _mm512_cmplt_epi32_mask((__m512i)td_element_index(), _mm512_set1_epi32(count)), from);
#elif defined(__AVX2__)
    return _mm256_maskload_ps(from, (__m256i)(td_element_index() < count));
#else
    if (count >= TD_ELEMENTS)
        return td_load(from);
    return (td_vf){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
#endif
}

TD_INLINE void td_store_first(float *to, td_vf value, int count)
{
    if (count >= TD_ELEMENTS)
        td_store(to, value);
    else
        memcpy(to, &value, (size_t)count * sizeof *to);
}

/* Loads from[index] in each element. */
TD_INLINE td_vf td_gather(const float *from, td_vi index)
{
#define TD_GATHERED(element) from[index[element]]
    return (td_vf){TD_ELEMENT_NUMBERS(TD_GATHERED)};
}

TD_INLINE td_vi td_gather_ints(const int32_t *from, td_vi index)
{
    return (td_vi){TD_ELEMENT_NUMBERS(TD_GATHERED)};
}

/* Loads from[row * stride] in each element. The product may be beyond 32 bits. */
TD_INLINE td_vf td_gather_rows(const float *from, td_vi row, int64_t stride)
{
#define TD_FROM_ROW(element) from[row[element] * stride]
    return (td_vf){TD_ELEMENT_NUMBERS(TD_FROM_ROW)};
}

/* Loads a quad for each element, and gives part i of all of them in parts[i]. `indices` points to TD_ELEMENTS
 * indices, as bits. */
TD_INLINE void td_gather_quads(const td_quad *from, const float *indices, td_vf parts[4])
{
    typedef uint32_t __attribute__((may_alias)) stored_index;
    const stored_index *index = (const stored_index *)indices;
#ifdef __x86_64__
    td_vf rows[4];
    TD_UNROLL
    for (int i = 0; i < 4; i++) {
        const __m128 first = _mm_load_ps(from[index[i]].parts);
#if TD_ELEMENTS == 16
        rows[i] = _mm512_insertf32x4(_mm512_castps128_ps512(first), _mm_load_ps(from[index[4 + i]].parts), 1);
        rows[i] = _mm512_insertf32x4(rows[i], _mm_load_ps(from[index[8 + i]].parts), 2);
        rows[i] = _mm512_insertf32x4(rows[i], _mm_load_ps(from[index[12 + i]].parts), 3);
#elif TD_ELEMENTS == 8
        rows[i] = _mm256_set_m128(_mm_load_ps(from[index[4 + i]].parts), first);
#else
        rows[i] = first;
#endif
    }
    const td_vf low[] = {TD_X86(unpacklo_ps)(rows[0], rows[1]), TD_X86(unpacklo_ps)(rows[2], rows[3])},
                high[] = {TD_X86(unpackhi_ps)(rows[0], rows[1]), TD_X86(unpackhi_ps)(rows[2], rows[3])};
    parts[0] = TD_X86(shuffle_ps)(low[0], low[1], 0x44);
    parts[1] = TD_X86(shuffle_ps)(low[0], low[1], 0xEE);
    parts[2] = TD_X86(shuffle_ps)(high[0], high[1], 0x44);
    parts[3] = TD_X86(shuffle_ps)(high[0], high[1], 0xEE);
#else
    TD_UNROLL
    for (int i = 0; i < 4; i++)
        parts[i] = (td_vf){from[index[0]].parts[i], from[index[1]].parts[i], from[index[2]].parts[i],
                           from[index[3]].parts[i]};
#endif
}

/* Sets bit i if element i is negative. */
TD_INLINE uint32_t td_sign_bits(td_vi value)
{
#if TD_ELEMENTS == 16
    return _mm512_movepi32_mask((__m512i)value);
#elif defined(__x86_64__)
    return td_mask_bits(value);
#else
    return td_mask_bits(value < 0);
#endif
}

TD_INLINE td_vi td_min_ints(td_vi a, td_vi b)
{
#if TD_ELEMENTS == 16
    return (td_vi)_mm512_min_epi32((__m512i)a, (__m512i)b);
#elif TD_ELEMENTS == 8
    return (td_vi)_mm256_min_epi32((__m256i)a, (__m256i)b);
#else
    return (a & (a < b)) | (b & ~(a < b));
#endif
}

/* Compares the 16-bit halves of integers, each of which must be below 2^14. The result is positive where
 * either half of `a` is above that of `b`, and zero elsewhere. Its size differs between devices. */
TD_INLINE td_vi td_halves_exceed(td_vi a, td_vi b)
{
#if TD_ELEMENTS == 16
    return (td_vi)_mm512_subs_epu16((__m512i)a, (__m512i)b);
#elif TD_ELEMENTS == 8
    return (td_vi)_mm256_subs_epu16((__m256i)a, (__m256i)b);
#elif defined(__x86_64__)
    return (td_vi)_mm_subs_epu16((__m128i)a, (__m128i)b);
#else
    return (td_vi)vqsubq_u16((uint16x8_t)a, (uint16x8_t)b);
#endif
}

#if TD_ELEMENTS == 8
/* The numbers of the elements whose bits are set, in order. The pext instruction would give these, but takes
 * hundreds of cycles on AMD's CPUs before Zen 3. */
TD_INLINE td_vi td_named_in_order(uint32_t bits)
{
#define TD_ELEMENT_AT(mask, element)                                                                         \
    ((uint64_t)((mask) >> (element)&1) * (element) << 8 * __builtin_popcount((mask) & ((1 << (element)) - 1)))
#define TD_ORDER(m)                                                                                          \
    (TD_ELEMENT_AT(m, 1) | TD_ELEMENT_AT(m, 2) | TD_ELEMENT_AT(m, 3) | TD_ELEMENT_AT(m, 4) |                 \
     TD_ELEMENT_AT(m, 5) | TD_ELEMENT_AT(m, 6) | TD_ELEMENT_AT(m, 7))
#define TD_4_ORDERS(m) TD_ORDER(m), TD_ORDER((m) + 1), TD_ORDER((m) + 2), TD_ORDER((m) + 3)
#define TD_16_ORDERS(m) TD_4_ORDERS(m), TD_4_ORDERS((m) + 4), TD_4_ORDERS((m) + 8), TD_4_ORDERS((m) + 12)
#define TD_64_ORDERS(m)                                                                                      \
    TD_16_ORDERS(m), TD_16_ORDERS((m) + 16), TD_16_ORDERS((m) + 32), TD_16_ORDERS((m) + 48)
    static const uint64_t orders[] = {TD_64_ORDERS(0), TD_64_ORDERS(64), TD_64_ORDERS(128),
                                      TD_64_ORDERS(192)};
    return (td_vi)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&orders[bits]));
}
#endif

/* Stores the elements whose bits are set in `bits`, one after another. It may write rubbish after them, up to
 * to[TD_ELEMENTS - 1]. */
TD_INLINE void td_compress(float *to, td_vf value, uint32_t bits)
{
#if defined(__AVX512F__)
    td_store(to, _mm512_maskz_compress_ps((__mmask16)bits, value));
#elif defined(__AVX2__)
    td_store(to, _mm256_permutevar8x32_ps(value, (__m256i)td_named_in_order(bits)));
#else
#pragma GCC unroll 4
    for (int element = 0; element < TD_ELEMENTS; element++) {
        *to = value[element];
        to += (bits >> element) & 1;
    }
#endif
}

/* td_compress for consecutive indices, as bits. `first` has the first of them in every element. */
TD_INLINE void td_compress_indices(float *to, td_vf first, uint32_t bits)
{
#if TD_ELEMENTS == 8
    td_store(to, td_from_bits(td_to_bits(first) + td_named_in_order(bits)));
#else
    td_compress(to, td_from_bits(td_to_bits(first) + td_element_index()), bits);
#endif
}

/* Stores `value` once for each bit that is set in `bits`. It may write on, up to to[TD_ELEMENTS - 1]. */
TD_INLINE void td_repeat(float *to, float value, uint32_t bits)
{
    (void)bits;
    td_store(to, td_splat(value));
}

#endif
