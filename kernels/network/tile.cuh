/* Runs a whole stage on tensor cores, in BF16 or FP16. A warp takes a tile of 16 rows through every layer,
 * with its sums in registers.
 *
 * The kernels differ only in where they keep the weights, which a type `Weights` stands for. It is a place
 * among them, and has:
 *
 *     at(matrix)                         the start of the next matrix, which is at `matrix` in device memory
 *     multiply(sums, operands, present)  adds the products with `present` groups of operands, and returns
 *                                        the end of the weights that it used */
#ifndef TD_KERNELS_NETWORK_TILE_CUH
#define TD_KERNELS_NETWORK_TILE_CUH

#include "kernels/network/stage_cuda.h"
#include "kernels/network/tile_share.cuh"

/* Packed rows leave the registers to wait for two at once. */
template <int groups>
TD_INLINE void add_packed_edges(row_share<groups> &sum, const float *input, int floats, int present,
                                const int32_t *edges, int32_t begin, int32_t end, float weight)
{
    enum { AT_ONCE = 2 };
    int32_t next[AT_ONCE];
    UNROLLED (i, AT_ONCE)
        next[i] = __ldg(edges + TD_MIN(begin + i, end - 1));
#pragma unroll 1
    for (int32_t at = begin; at < end; at += AT_ONCE) {
        uint2 rows[AT_ONCE][groups];
        UNROLLED (i, AT_ONCE) {
            load_packed(rows[i], share_of(input, next[i], floats), at + i < end ? present : 0);
            next[i] = __ldg(edges + TD_MIN(at + AT_ONCE + i, end - 1));
        }
        UNROLLED (i, AT_ONCE)
            UNROLLED (group, groups)
                sum[group] = fma4(unpack(rows[i][group]), {weight, weight, weight, weight}, sum[group]);
    }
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
        if constexpr (packed) {
            if (term.op != TD_TERM_WEIGHTED) {
                add_packed_edges(sum, input, TD_PADDED(term.width) / 2, present, edges, begin, end, weight);
                continue;
            }
        }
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

/* A quad's two edges have four ends. Thread 2r has the source of row r, and thread 2r + 1 its target. */
TD_INLINE int32_t load_end(const td_graph &graph, const int32_t (&rows)[OWN_ROWS])
{
    const int32_t *ends = td_element_index() % 2 ? graph.target : graph.source;
    return __ldg(ends + (td_element_index() % QUAD < 2 ? rows[0] : rows[1]));
}

template <bool packed, int groups>
TD_INLINE void add_parts(tile_share<groups> &sums, const td_stage_args &args, int stride, int32_t own_end)
{
    const int first_of_quad = td_element_index() / QUAD * QUAD;
    /* There are registers for all four rows at once only if they are packed. */
#pragma unroll(packed ? 2 : 1)
    for (int end = 0; end < 2; end++) {
        const float *part = end ? args.target_part : args.source_part;
        UNROLLED (r, OWN_ROWS) {
            const int32_t node = __shfl_sync(TD_WHOLE_WARP, own_end, first_of_quad + 2 * r + end);
            add_row<packed>(sums[r], share_of(part, node, stride >> packed), stride / GROUP, 1);
        }
    }
}

/* The operands that `present` groups of term `index` give, from `column` on. */
template <td_precision precision, bool packed, int groups>
TD_INLINE void load_term(operand_share<groups> &operands, const td_stage &stage, const td_stage_args &args,
                         int index, int column, int present, bool is_remainder,
                         const int32_t (&rows)[OWN_ROWS])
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
template <td_precision precision, int groups, typename Weights>
TD_INLINE Weights multiply_terms(tile_share<groups> &sums, const td_stage &stage, const td_stage_args &args,
                                 const int32_t (&rows)[OWN_ROWS], Weights weights)
{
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
            const Weights end = weights.multiply(sums, operands, present);
            is_remainder = !is_remainder && stage.terms[i].keeps_remainder;
            if (!is_remainder) {
                weights = end;
                column += groups * GROUP;
            }
        }
    }
    return weights;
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

template <int groups> TD_INLINE void shift_and_scale(tile_share<groups> &sums, const td_layer &layer)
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
}

template <td_precision precision, int groups, typename Weights>
TD_INLINE void run_tile(const td_stage &stage, const td_stage_args &args, const td_mma_parts &parts,
                        int32_t first_row, Weights weights)
{
    /* Quads past the end repeat the last row, and store nothing. */
    const int32_t upper_row = first_row + td_element_index() / QUAD, last_row = (int32_t)args.rows - 1;
    const int32_t rows[OWN_ROWS] = {TD_MIN(upper_row, last_row),
                                    TD_MIN(upper_row + TILE_ROWS / OWN_ROWS, last_row)};
    tile_share<groups> sums = {};
    /* An edge's ends arrive together with its terms, so the parts come last. */
    const int32_t own_end = args.source_part ? load_end(args.graph, rows) : 0;
    weights = multiply_terms<precision>(sums, stage, args, rows, weights.at(stage.layers[0].weight));
    const int part_stride = TD_PADDED(stage.layers[0].width);
    if (args.source_part && is_packed<precision>(args, part_stride))
        add_parts<true>(sums, args, part_stride, own_end);
    else if (args.source_part)
        add_parts<false>(sums, args, part_stride, own_end);

#pragma unroll 1
    for (int i = 1;; i++) {
        const td_layer &finished = stage.layers[i - 1];
        shift_and_scale(sums, finished);
        operand_share<groups> operands;
        if (finished.activation == TD_RELU && i < stage.layer_count) {
            UNROLLED (r, OWN_ROWS)
                round_row<precision, round_rectified_pair>(operands[r], sums[r]);
        } else {
            activate<TD_TANH>(sums, finished.activation);
            if (i == stage.layer_count)
                break;
            UNROLLED (r, OWN_ROWS)
                round_row<precision>(operands[r], sums[r]);
        }
        UNROLLED (r, OWN_ROWS)
            clear(sums[r]);
        weights = weights.at(stage.layers[i].weight).multiply(sums, operands, stage.layers[i].depth / GROUP);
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
        weights = weights.at(parts.weights[i]).multiply(sums, result, stride / GROUP);
        store_tile<precision>(parts.outputs[i], TD_PADDED(parts.width), sums, args, upper_row);
    }
}

#endif
