/* What a stage (stage.h) does to a row besides matrix products: building its terms, norms, activations and
 * rounding. The CPU's and the GPU's drivers share these. A vector holds neighbouring columns of one row. */
#ifndef TD_KERNELS_NETWORK_ROWS_H
#define TD_KERNELS_NETWORK_ROWS_H

#include "kernels/maths.h"
#include "kernels/network/stage.h"

TD_INLINE td_vf td_sigmoid(td_vf x)
{
    return 1.0F / (1.0F + td_exp(-x));
}

/* The normal distribution function, by Abramowitz and Stegun 26.2.17 (error below 7.5e-8). */
TD_INLINE td_vf td_normal_cdf(td_vf x)
{
    const td_vf t = 1.0F / (1.0F + 0.2316419F * td_abs(x));
    const td_vf series =
        ((((1.330274429F * t - 1.821255978F) * t + 1.781477937F) * t - 0.356563782F) * t + 0.319381530F) * t;
    const float peak = 0.39894228F; /* 1 / sqrt(2 pi) */
    const td_vf tail = peak * td_exp(-0.5F * x * x) * series;
    return td_select(td_less(x, td_splat(0)), tail, 1.0F - tail);
}

/* Applies an activation. A NaN stays a NaN, so that an overflow reaches the scores and is reported. */
TD_INLINE td_vf td_activate(td_activation activation, td_vf x)
{
    const td_vf zero = td_splat(0);
    switch (activation) {
    case TD_RELU:
        return td_zero_if_negative(x);
    case TD_LEAKY_RELU:
        return td_max((1.0F / (float)TD_LEAKY_RELU_DIVISOR) * x, x);
    case TD_ELU:
        return td_select(td_less(zero, x), x, td_exp(x) - 1.0F);
    case TD_GELU:
        return x * td_normal_cdf(x);
    case TD_SILU:
        return x / (1.0F + td_exp(-x));
    case TD_SIGMOID:
        return td_sigmoid(x);
    case TD_TANH:
        return 1.0F - 2.0F / (1.0F + td_exp(x + x));
    default:
        return x;
    }
}

/* What LayerNorm multiplies a centred row by. If the sum overflowed, 0 times it makes the result a NaN, where
 * a factor of 0 would hide the fault. */
TD_INLINE td_vf td_norm_factor(td_vf sum_of_squares, int width)
{
    return (1.0F + 0.0F * sum_of_squares) /
           td_sqrt(sum_of_squares * (1.0F / (float)width) + TD_LAYER_NORM_EPSILON);
}

/* Rounds to the nearest BF16 or FP16 value, with ties to even, and returns that as a float. Values beyond the
 * format's range become infinite. */
TD_INLINE td_vf td_round_to(td_precision precision, td_vf x)
{
    if (precision == TD_PRECISION_FP32)
        return x;
    const int dropped = precision == TD_PRECISION_BF16 ? 16 : 13; /* bits of mantissa */
    const td_vf size = td_abs(x), largest = td_splat(precision == TD_PRECISION_BF16 ? 0x1.fep127F : 65504.0F);
    const td_vi bits = td_to_bits(td_min(size, td_splat(INFINITY)));
    td_vf rounded =
        td_from_bits((bits + ((1 << (dropped - 1)) - 1) + ((bits >> dropped) & 1)) & -(1 << dropped));
    /* FP16's subnormals are 2^-24 apart, as floats are just above 0.5, so adding 0.5 rounds to them. */
    if (precision == TD_PRECISION_FP16)
        rounded = td_select(td_less(size, td_splat(0x1p-14F)), (size + 0.5F) - 0.5F, rounded);
    rounded = td_select(td_less_equal(rounded, largest), rounded, size + INFINITY);
    return td_from_bits(td_to_bits(rounded) | (td_to_bits(x) & INT32_MIN));
}

/* Loads a vector of columns from one row of an array whose padded width is `stride`. */
TD_INLINE td_vf td_columns_of(const float *rows, int64_t row, int stride, int column)
{
    return td_load_padded(rows + row * stride + column, stride - column);
}

TD_INLINE int td_first_side(td_side sides)
{
    return sides == TD_OUTGOING ? TD_OUTGOING : TD_INCOMING;
}

TD_INLINE int td_last_side(td_side sides)
{
    return sides == TD_INCOMING ? TD_INCOMING : TD_OUTGOING;
}

/* An array by edge, which gives the far end of an edge that is on this side of a node. */
TD_INLINE const int32_t *td_other_ends(const td_graph *graph, int side)
{
    return side == TD_INCOMING ? graph->source : graph->target;
}

/* The sum, mean, maximum, minimum or standard deviation of a node's edges on one side, or 0 if it has
 * none. */
TD_INLINE td_vf td_reduce_edges(td_term_op op, const float *input, int stride, const td_graph *graph,
                                td_side side, int64_t node, int column)
{
    const int32_t *edges = graph->edges[side];
    const int32_t begin = graph->offsets[side][node], end = graph->offsets[side][node + 1];
    if (begin == end)
        return td_splat(0);
    td_vf result = td_columns_of(input, edges[begin], stride, column);
    for (int32_t at = begin + 1; at < end; at++) {
        const td_vf value = td_columns_of(input, edges[at], stride, column);
        result = op == TD_TERM_MAX   ? td_max(result, value)
                 : op == TD_TERM_MIN ? td_min(result, value)
                                     : result + value;
    }
    if (op != TD_TERM_MEAN && op != TD_TERM_STD)
        return result;
    const td_vf mean = result / (float)(end - begin);
    if (op == TD_TERM_MEAN)
        return mean;

    td_vf squares = td_splat(0);
    for (int32_t at = begin; at < end; at++) {
        const td_vf deviation = td_columns_of(input, edges[at], stride, column) - mean;
        squares += deviation * deviation;
    }
    const td_vf variance = squares / (float)(end - begin);
    const float least_variance = 1e-5F; /* PyTorch Geometric gives 0 up to this */
    return td_select(td_less_equal(variance, td_splat(least_variance)), td_splat(0), td_sqrt(variance));
}

TD_INLINE td_vf td_weigh_neighbours(td_side sides, const float *input, const float *weights, int stride,
                                    const td_graph *graph, int64_t node, int column)
{
    td_vf sum = td_splat(0);
    for (int side = td_first_side(sides); side <= td_last_side(sides); side++) {
        const int32_t *edges = graph->edges[side], *others = td_other_ends(graph, side);
        for (int32_t at = graph->offsets[side][node]; at < graph->offsets[side][node + 1]; at++)
            sum = td_fma(td_splat(weights[(int64_t)edges[at] * TD_PADDED(1)]),
                         td_columns_of(input, others[edges[at]], stride, column), sum);
    }
    return sum;
}

/* A vector of columns of one term of one row. */
TD_INLINE td_vf td_term_columns(td_term term, const float *input, const float *edge_weights,
                                const td_graph *graph, int64_t row, int column)
{
    const int stride = TD_PADDED(term.width);
    if (term.op == TD_TERM_VALUE)
        return td_columns_of(input, row, stride, column);
    if (term.op == TD_TERM_WEIGHTED)
        return td_weigh_neighbours(term.side, input, edge_weights, stride, graph, row, column);
    if (term.op >= TD_TERM_SUM) {
        if (term.side != TD_BOTH_SIDES)
            return td_reduce_edges(term.op, input, stride, graph, term.side, row, column);
        return td_reduce_edges(term.op, input, stride, graph, TD_INCOMING, row, column) +
               td_reduce_edges(term.op, input, stride, graph, TD_OUTGOING, row, column);
    }
    const float tiny = 1e-8F; /* keeps a ratio finite where the target's value is 0 */
    const td_vf source = td_columns_of(input, graph->source[row], stride, column);
    const td_vf target = td_columns_of(input, graph->target[row], stride, column);
    return term.op == TD_TERM_PRODUCT    ? source * target
           : term.op == TD_TERM_ABS_DIFF ? td_abs(source - target)
                                         : source / (target + tiny);
}

#endif
