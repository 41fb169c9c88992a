/* Runs a whole stage in one kernel, on tensor cores, in BF16 or FP16. A warp takes a tile of 16 rows through
 * every layer, with its sums in registers.
 *
 * The tensor cores give each quad, which is four neighbouring threads, two rows: q and q + 8. Within a group
 * of 16 columns, thread t of the quad has columns 2t, 2t + 1, 2t + 8 and 2t + 9, both of an operand and of a
 * pair of results. The weights are permuted so that those stand for columns 4t to 4t + 3. So every access to
 * memory is a float4, and one layer's results are the next one's operands with no exchange between threads.
 *
 * In a packed row, a thread's 16 bytes are its four columns of one group and of the next, as operands. */
#include "kernels/network/stage_cuda.h"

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

/* For each group of inputs and each group of outputs, each thread gets the operands of two products. */
void td_mma_pack(td_precision precision, const td_layer *layer, int width, void *packed)
{
    const int64_t stride = TD_PADDED(layer->width);
    uint32_t *to = (uint32_t *)packed;
    for (int inputs = 0; inputs < layer->depth; inputs += GROUP)
        for (int outputs = 0; outputs < width; outputs += GROUP)
            for (int word = 0; word < TD_ELEMENTS * 4; word++) {
                const int element = word / 4, product = word / 2 % 2, pair = word % 2, quad = element / QUAD;
                const int input = inputs + 4 * (element % QUAD) + 2 * pair;
                const int output = outputs + 4 * (quad / 2) + 2 * product + quad % 2;
                *to++ = output < stride ? round_pair(precision, layer->weight[input * stride + output],
                                                     layer->weight[(input + 1) * stride + output])
                                        : 0;
            }
}

/* This thread's first four columns of a row. Its next four are QUAD further on. */
TD_INLINE const float4 *share_of(const float *rows, int64_t row, int stride)
{
    return (const float4 *)(rows + row * stride) + td_element_index() % QUAD;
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
        row[group] = group < present ? td_load_once(from + group * QUAD) : float4{};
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

template <td_precision precision, int groups>
TD_INLINE void round_row(uint2 (&operands)[groups], const row_share<groups> &row)
{
    UNROLLED (group, groups)
        operands[group] = {round_pair(precision, row[group].x, row[group].y),
                           round_pair(precision, row[group].z, row[group].w)};
}

template <td_precision precision, int groups> TD_INLINE void leave_remainder(row_share<groups> &row)
{
    const auto rest = [](float value) { return value - td_round_to(precision, value); };
    UNROLLED (group, groups)
        row[group] = {rest(row[group].x), rest(row[group].y), rest(row[group].z), rest(row[group].w)};
}

/* Quads diverge here: each walks the edges of its own node. */
template <bool packed, int groups>
TD_INLINE void sum_edges(row_share<groups> &sum, td_term term, const float *input, const float *edge_weights,
                         int present, const td_graph &graph, int64_t node)
{
    clear(sum);
#pragma unroll 1
    for (int side = td_first_side(term.side); side <= td_last_side(term.side); side++) {
        const int32_t *edges = graph.edges[side];
        const int32_t begin = __ldg(graph.offsets[side] + node), end = __ldg(graph.offsets[side] + node + 1);
        if (begin == end)
            continue;
        float weight = term.op == TD_TERM_MEAN ? 1.0F / (float)(end - begin) : 1.0F;
        int32_t next = __ldg(edges + begin); /* fetched a step early, to halve the chain of waits */
#pragma unroll 1
        for (int32_t at = begin; at < end; at++) {
            if (term.op == TD_TERM_WEIGHTED) {
                weight = __ldg(edge_weights + (int64_t)next * TD_PADDED(1));
                next = __ldg(td_other_ends(&graph, side) + next);
            }
            const float4 *from = share_of(input, next, TD_PADDED(term.width) >> packed);
            next = __ldg(edges + TD_MIN(at + 1, end - 1));
            add_row<packed>(sum, from, present, weight);
        }
    }
}

/* Adds the products with `present` groups of operands. Returns the end of the weights that it used. */
template <td_precision precision, int groups>
TD_INLINE const uint4 *multiply(tile_share<groups> &sums, const operand_share<groups> &operands, int present,
                                const uint4 *weights)
{
    constexpr auto mma = precision == TD_PRECISION_BF16 ? td_mma_bf16 : td_mma_fp16;
    UNROLLED (input, groups) {
        if (input >= present)
            break;
        const uint4 a = {operands[0][input].x, operands[1][input].x, operands[0][input].y,
                         operands[1][input].y};
        UNROLLED (output, groups) {
            const uint4 b = __ldg(weights + (input * groups + output) * TD_ELEMENTS);
            float4 &upper = sums[0][output], &lower = sums[1][output];
            mma(upper.x, upper.y, lower.x, lower.y, a, {b.x, b.y});
            mma(upper.z, upper.w, lower.z, lower.w, a, {b.z, b.w});
        }
    }
    return weights + (ptrdiff_t)present * groups * TD_ELEMENTS;
}

TD_INLINE const uint4 *share_of_weights(const float *weights)
{
    return (const uint4 *)weights + td_element_index();
}

template <bool packed, int groups>
TD_INLINE void add_parts(tile_share<groups> &sums, const td_stage_args &args, int stride,
                         const int64_t (&rows)[OWN_ROWS])
{
    int32_t sources[OWN_ROWS], targets[OWN_ROWS];
    UNROLLED (r, OWN_ROWS) {
        sources[r] = __ldg(args.graph.source + rows[r]);
        targets[r] = __ldg(args.graph.target + rows[r]);
    }
    UNROLLED (r, OWN_ROWS) {
        add_row<packed>(sums[r], share_of(args.source_part, sources[r], stride >> packed), stride / GROUP, 1);
        add_row<packed>(sums[r], share_of(args.target_part, targets[r], stride >> packed), stride / GROUP, 1);
    }
}

/* The operands that `present` groups of term `index` give, from `column` on. */
template <td_precision precision, bool packed, int groups>
TD_INLINE void load_term(operand_share<groups> &operands, const td_stage &stage, const td_stage_args &args,
                         int index, int column, int present, bool is_remainder,
                         const int64_t (&rows)[OWN_ROWS])
{
    const td_term term = stage.terms[index];
    const float *input = args.inputs[index] + (column >> packed);
    const int stride = TD_PADDED(term.width) >> packed;
    if (term.op != TD_TERM_VALUE) {
        UNROLLED (r, OWN_ROWS) {
            row_share<groups> sum;
            sum_edges<packed>(sum, term, input, args.edge_weights[index], present, args.graph, rows[r]);
            round_row<precision>(operands[r], sum);
        }
        __syncwarp(); /* mma.sync.aligned needs the quads back together */
    } else if constexpr (packed) {
        UNROLLED (r, OWN_ROWS)
            load_packed(operands[r], share_of(input, rows[r], stride), present);
    } else {
        tile_share<groups> values;
        UNROLLED (r, OWN_ROWS)
            load_row(values[r], share_of(input, rows[r], stride), present);
        UNROLLED (r, OWN_ROWS) {
            if (is_remainder)
                leave_remainder<precision>(values[r]);
            round_row<precision>(operands[r], values[r]);
        }
    }
}

/* A term that is wider than the layers is taken a stretch at a time. A remainder meets the same weights. */
template <td_precision precision, int groups>
TD_INLINE void multiply_terms(tile_share<groups> &sums, const td_stage &stage, const td_stage_args &args,
                              const int64_t (&rows)[OWN_ROWS])
{
    const uint4 *weights = share_of_weights(stage.layers[0].weight);
#pragma unroll 1
    for (int i = 0; i < stage.term_count; i++) {
        const int stride = TD_PADDED(stage.terms[i].width);
#pragma unroll 1
        for (int column = 0, is_remainder = 0; column < stride;) {
            const int present = TD_MIN(groups, (stride - column) / GROUP);
            operand_share<groups> operands;
            if (is_packed<precision>(args, stride))
                load_term<precision, true>(operands, stage, args, i, column, present, false, rows);
            else
                load_term<precision, false>(operands, stage, args, i, column, present, is_remainder, rows);
            const uint4 *end = multiply<precision>(sums, operands, present, weights);
            is_remainder = !is_remainder && stage.terms[i].keeps_remainder;
            if (!is_remainder) {
                weights = end;
                column += groups * GROUP;
            }
        }
    }
}

template <int groups> TD_INLINE void normalise(row_share<groups> &row, int width)
{
    float4 squares = {};
    UNROLLED (group, groups)
        squares = fma4(row[group], row[group], squares);
    const float factor =
        td_norm_factor(td_sum_elements<QUAD>((squares.x + squares.y) + (squares.z + squares.w)), width);
    UNROLLED (group, groups)
        row[group] = {row[group].x * factor, row[group].y * factor, row[group].z * factor,
                      row[group].w * factor};
}

/* Finds `activation` among those from `candidate` down, so that each gets a loop with no branch inside. */
template <int candidate, int groups>
TD_INLINE void activate(tile_share<groups> &sums, td_activation activation)
{
    constexpr td_activation known = (td_activation)candidate;
    if (activation == known) {
        UNROLLED (r, OWN_ROWS)
            UNROLLED (group, groups) {
                float4 &x = sums[r][group];
                x = {td_activate(known, x.x), td_activate(known, x.y), td_activate(known, x.z),
                     td_activate(known, x.w)};
            }
    } else if constexpr (candidate > TD_RELU) {
        activate<candidate - 1>(sums, activation);
    }
}

template <int groups> TD_INLINE void finish_layer(tile_share<groups> &sums, const td_layer &layer)
{
    UNROLLED (group, groups) {
        const float4 bias = __ldg(share_of(layer.bias, 0, 0) + group * QUAD);
        UNROLLED (r, OWN_ROWS)
            sums[r][group] = add4(sums[r][group], bias);
    }
    if (layer.normalise) {
        UNROLLED (r, OWN_ROWS)
            normalise(sums[r], layer.width);
    }
    if (layer.scale) {
        UNROLLED (group, groups) {
            const float4 scale = __ldg(share_of(layer.scale, 0, 0) + group * QUAD);
            const float4 shift = __ldg(share_of(layer.shift, 0, 0) + group * QUAD);
            UNROLLED (r, OWN_ROWS)
                sums[r][group] = fma4(sums[r][group], scale, shift);
        }
    }
    activate<TD_TANH>(sums, layer.activation);
}

template <int groups> TD_INLINE void store_packed(uint4 *to, const row_share<groups> &row, int present)
{
    uint2 halves[groups];
    round_row<TD_PRECISION_BF16>(halves, row);
    UNROLLED (pair, groups / 2)
        if (2 * pair < present)
            to[pair * QUAD] = {halves[2 * pair].x, halves[2 * pair].y, halves[2 * pair + 1].x,
                               halves[2 * pair + 1].y};
}

/* A float4 and an mma want different sums in neighbouring registers. Adding zero here, and the bias last,
 * keeps the compiler from choosing the float4's order and moving them all around every product. */
template <td_precision precision, int groups>
TD_INLINE void store_tile(float *output, int stride, const tile_share<groups> &sums,
                          const td_stage_args &args, int64_t upper_row)
{
    UNROLLED (r, OWN_ROWS) {
        const int64_t row = upper_row + r * (TILE_ROWS / OWN_ROWS);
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

/* The most blocks on a multiprocessor that leave a thread enough registers not to spill: 168 at the
 * widest. */
template <int groups> constexpr int resident_blocks = groups == 8 ? 3 : groups == 4 ? 4 : 6;

template <td_precision precision, int groups>
static __global__ void __launch_bounds__(TD_BLOCK_THREADS, resident_blocks<groups>)
    fused_stage(const __grid_constant__ td_stage stage, const __grid_constant__ td_stage_args args,
                const __grid_constant__ td_mma_parts parts)
{
    if (td_warp_number() * TILE_ROWS >= args.rows)
        return;
    /* Quads past the end repeat the last row, and store nothing. */
    const int64_t upper_row = td_warp_number() * TILE_ROWS + td_element_index() / QUAD;
    const int64_t rows[OWN_ROWS] = {TD_MIN(upper_row, args.rows - 1),
                                    TD_MIN(upper_row + TILE_ROWS / OWN_ROWS, args.rows - 1)};
    tile_share<groups> sums = {};
    const int part_stride = TD_PADDED(stage.layers[0].width);
    if (args.source_part && is_packed<precision>(args, part_stride))
        add_parts<true>(sums, args, part_stride, rows);
    else if (args.source_part)
        add_parts<false>(sums, args, part_stride, rows);
    multiply_terms<precision>(sums, stage, args, rows);

#pragma unroll 1
    for (int i = 1;; i++) {
        finish_layer(sums, stage.layers[i - 1]);
        if (i == stage.layer_count)
            break;
        operand_share<groups> operands;
        UNROLLED (r, OWN_ROWS) {
            round_row<precision>(operands[r], sums[r]);
            clear(sums[r]);
        }
        multiply<precision>(sums, operands, stage.layers[i].depth / GROUP,
                            share_of_weights(stage.layers[i].weight));
    }

    const int stride = TD_PADDED(stage.layers[stage.layer_count - 1].width);
    if (args.residual) {
        UNROLLED (r, OWN_ROWS)
            add_row<false>(sums[r], share_of(args.residual, rows[r], stride), stride / GROUP, 1);
    }
    store_tile<precision>(args.output, stride, sums, args, upper_row);
    if (parts.count == 0)
        return;

    operand_share<groups> result;
    UNROLLED (r, OWN_ROWS)
        round_row<precision>(result[r], sums[r]);
#pragma unroll 1
    for (int i = 0; i < parts.count; i++) {
        __syncwarp(); /* quads past the end stored nothing, and mma.sync.aligned needs them back together */
        UNROLLED (r, OWN_ROWS)
            clear(sums[r]);
        multiply<precision>(sums, result, stride / GROUP, share_of_weights(parts.weights[i]));
        store_tile<precision>(parts.outputs[i], TD_PADDED(parts.width), sums, args, upper_row);
    }
}

template <td_precision precision> static auto kernel_of_width(int width)
{
    return width == 32   ? fused_stage<precision, 2>
           : width == 64 ? fused_stage<precision, 4>
                         : fused_stage<precision, 8>;
}

static auto kernel_for(td_precision precision, int width)
{
    return precision == TD_PRECISION_BF16 ? kernel_of_width<TD_PRECISION_BF16>(width)
                                          : kernel_of_width<TD_PRECISION_FP16>(width);
}

cudaError_t td_mma_plan(const td_stage *stage, int *width)
{
    *width = td_fused_width(stage);
    if (*width == 0 || stage->precision != TD_PRECISION_BF16)
        return cudaSuccess;
    /* What counts is the architecture that the code was built for, which may be older than the card. */
    cudaFuncAttributes built;
    TD_CUDA_TRY(cudaFuncGetAttributes(&built, (const void *)kernel_for(stage->precision, *width)));
    if (built.ptxVersion < 80)
        *width = 0;
    return cudaSuccess;
}

cudaError_t td_mma_run(cudaStream_t stream, const td_stage *stage, int width, const td_stage_args *args,
                       const td_mma_parts *parts)
{
    return td_launch(kernel_for(stage->precision, width), TD_CEIL_DIV(args->rows, TILE_ROWS) * TD_ELEMENTS,
                     stream, *stage, *args, *parts);
}
