/* How the threads of a warp share a tile of 16 rows in a fused stage, and how they load and store it.
 *
 * The tensor cores give each quad, which is four neighbouring threads, two rows: q and q + 8. Within a group
 * of 16 columns, thread t of the quad has columns 2t, 2t + 1, 2t + 8 and 2t + 9, both of an operand and of a
 * pair of results. The weights are permuted so that those stand for columns 4t to 4t + 3. So every access to
 * memory is a float4, and one layer's results are the next one's operands with no exchange between threads.
 *
 * In a packed row, a thread's 16 bytes are its four columns of one group and of the next, as operands. */
#ifndef TD_KERNELS_NETWORK_TILE_SHARE_CUH
#define TD_KERNELS_NETWORK_TILE_SHARE_CUH

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <string.h>

#include "kernels/cuda_dialect.h"
#include "kernels/network/rows.h"

enum { TILE_ROWS = 16, OWN_ROWS = 2, GROUP = 16, QUAD = 4 };

/* One thread's share of a row, of a tile, and of a tile's operands. Loops over them are unrolled, so that
 * they stay in registers. */
template <int groups> using row_share = float4[groups];
template <int groups> using tile_share = row_share<groups>[OWN_ROWS];
template <int groups> using operand_share = uint2[OWN_ROWS][groups];

#define UNROLLED(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)

static __host__ __device__ __forceinline__ uint32_t round_pair(td_precision precision, float low, float high)
{
    uint32_t bits;
    if (precision == TD_PRECISION_BF16) {
        const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
        memcpy(&bits, &pair, sizeof bits);
    } else {
        const __half2 pair = __floats2half2_rn(low, high);
        memcpy(&bits, &pair, sizeof bits);
    }
    return bits;
}

/* Rounds the ReLU of two values, which from sm_80 costs no more. A NaN stays a NaN. */
TD_INLINE uint32_t round_rectified_pair(td_precision precision, float low, float high)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    uint32_t bits;
    if (precision == TD_PRECISION_BF16)
        asm("cvt.rn.relu.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    else
        asm("cvt.rn.relu.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    return bits;
#else
    return round_pair(precision, td_zero_if_negative(low), td_zero_if_negative(high));
#endif
}

/* Loads from an array of rows. Each kernel defines it, since where its weights are decides which caches the
 * rows may use. */
TD_INLINE float4 load_from_rows(const float4 *from);

/* This thread's first four columns of a row. Its next four are QUAD further on. */
TD_INLINE const float4 *share_of(const float *rows, int64_t row, int stride)
{
    return (const float4 *)(rows + row * stride + td_element_index() % QUAD * 4);
}

TD_INLINE float4 add4(float4 a, float4 b)
{
    return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

TD_INLINE float4 fma4(float4 a, float4 b, float4 c)
{
    return {td_fma(a.x, b.x, c.x), td_fma(a.y, b.y, c.y), td_fma(a.z, b.z, c.z), td_fma(a.w, b.w, c.w)};
}

template <int groups> TD_INLINE void clear(row_share<groups> &row)
{
    UNROLLED (group, groups)
        row[group] = {};
}

/* Groups from `present` on are zero. All the loads are in flight together. */
template <int groups> TD_INLINE void load_row(row_share<groups> &row, const float4 *from, int present)
{
    UNROLLED (group, groups)
        row[group] = group < present ? load_from_rows(from + group * QUAD) : float4{};
}

template <int groups> TD_INLINE void load_packed(uint2 (&row)[groups], const float4 *from, int present)
{
    row_share<groups / 2> pairs;
    load_row(pairs, from, present / 2);
    UNROLLED (pair, groups / 2) {
        row[2 * pair] = {(uint32_t)td_to_bits(pairs[pair].x), (uint32_t)td_to_bits(pairs[pair].y)};
        row[2 * pair + 1] = {(uint32_t)td_to_bits(pairs[pair].z), (uint32_t)td_to_bits(pairs[pair].w)};
    }
}

TD_INLINE float4 unpack(uint2 bits)
{
    const auto high = [](uint32_t pair) { return td_from_bits((td_vi)(pair & 0xFFFF0000U)); };
    return {high(bits.x << 16), high(bits.x), high(bits.y << 16), high(bits.y)};
}

template <td_precision precision> TD_INLINE bool is_packed(const td_stage_args &args, int stride)
{
    return precision == TD_PRECISION_BF16 && args.packs && TD_CAN_PACK(stride);
}

template <bool packed, int groups>
TD_INLINE void add_row(row_share<groups> &sum, const float4 *from, int present, float weight)
{
    row_share<groups> row;
    if constexpr (packed) {
        uint2 halves[groups];
        load_packed(halves, from, present);
        UNROLLED (group, groups)
            row[group] = unpack(halves[group]);
    } else {
        load_row(row, from, present);
    }
    UNROLLED (group, groups)
        sum[group] = fma4(row[group], {weight, weight, weight, weight}, sum[group]);
}

template <td_precision precision, auto round = round_pair, int groups>
TD_INLINE void round_row(uint2 (&operands)[groups], const row_share<groups> &row)
{
    UNROLLED (group, groups)
        operands[group] = {round(precision, row[group].x, row[group].y),
                           round(precision, row[group].z, row[group].w)};
}

template <td_precision precision, int groups> TD_INLINE void leave_remainder(row_share<groups> &row)
{
    const auto rest = [](float value) { return value - td_round_to(precision, value); };
    UNROLLED (group, groups)
        row[group] = {rest(row[group].x), rest(row[group].y), rest(row[group].z), rest(row[group].w)};
}

/* The operand A of a product with one group of inputs. */
template <int groups> TD_INLINE uint4 operand_of(const operand_share<groups> &operands, int input)
{
    return {operands[0][input].x, operands[1][input].x, operands[0][input].y, operands[1][input].y};
}

template <int groups> TD_INLINE void store_packed(uint4 *to, const row_share<groups> &row, int present)
{
    uint2 halves[groups];
    round_row<TD_PRECISION_BF16>(halves, row);
    UNROLLED (pair, groups / 2)
        if (2 * pair < present)
            td_store_once(to + pair * QUAD, {halves[2 * pair].x, halves[2 * pair].y, halves[2 * pair + 1].x,
                                             halves[2 * pair + 1].y});
}

/* A float4 and an mma want different sums in neighbouring registers. Adding zero here, and the bias last,
 * keeps the compiler from choosing the float4's order and moving them all around every product. */
template <td_precision precision, int groups>
TD_INLINE void store_tile(float *output, int stride, const tile_share<groups> &sums,
                          const td_stage_args &args, int32_t upper_row)
{
    UNROLLED (r, OWN_ROWS) {
        const int32_t row = upper_row + r * (TILE_ROWS / OWN_ROWS);
        if (row >= args.rows)
            continue;
        if (is_packed<precision>(args, stride)) {
            store_packed((uint4 *)share_of(output, row, stride / 2), sums[r], stride / GROUP);
            continue;
        }
        UNROLLED (group, groups)
            if (group * GROUP < stride)
                ((float4 *)share_of(output, row, stride))[group * QUAD] = add4(sums[r][group], {});
    }
}

#endif
