#include "tests/unit/stage_reference.h"

#include <math.h>

double reference_round(td_precision precision, double value)
{
    if (precision == TD_PRECISION_FP32 || value == 0)
        return value;
    const int exponent = ilogb(value);
    const int last_place =
        precision == TD_PRECISION_BF16 ? exponent - 7 : (exponent < -14 ? -14 : exponent) - 10;
    return ldexp(nearbyint(ldexp(value, -last_place)), last_place);
}

static double activate(td_activation activation, double x)
{
    switch (activation) {
    case TD_RELU:
        return fmax(x, 0);
    case TD_LEAKY_RELU:
        return x > 0 ? x : x / 100;
    case TD_ELU:
        return x > 0 ? x : expm1(x);
    case TD_GELU:
        return x * erfc(-x / sqrt(2)) / 2;
    case TD_SILU:
        return x / (1 + exp(-x));
    case TD_SIGMOID:
        return 1 / (1 + exp(-x));
    case TD_TANH:
        return tanh(x);
    default:
        return x;
    }
}

/* Adds to `result` the reduction over the edges whose entry in `ends` is `node`. */
static void aggregate(td_term term, const float *input, const int32_t *ends, int edge_count, int64_t node,
                      double *result)
{
    int64_t edges[edge_count + 1];
    int count = 0;
    for (int edge = 0; edge < edge_count; edge++)
        if (ends[edge] == node)
            edges[count++] = edge;
    for (int column = 0; count > 0 && column < term.width; column++) {
        double sum = 0, squares = 0, least = INFINITY, most = -INFINITY;
        for (int i = 0; i < count; i++) {
            const double value = input[edges[i] * TD_PADDED(term.width) + column];
            sum += value;
            squares += value * value;
            least = fmin(least, value);
            most = fmax(most, value);
        }
        const double mean = sum / count, variance = squares / count - mean * mean;
        const double by_op[] = {[TD_TERM_SUM] = sum,
                                [TD_TERM_MEAN] = mean,
                                [TD_TERM_MAX] = most,
                                [TD_TERM_MIN] = least,
                                [TD_TERM_STD] = variance > 1e-5 ? sqrt(variance) : 0};
        result[column] += by_op[term.op];
    }
}

static void weigh(td_term term, const float *input, const float *weights, const td_graph *graph,
                  int edge_count, int64_t node, double *result)
{
    const int64_t stride = TD_PADDED(term.width);
    for (int64_t edge = 0; edge < edge_count; edge++)
        for (int column = 0; column < term.width; column++) {
            const double weight = weights[edge * TD_PADDED(1)];
            if (term.side != TD_OUTGOING && graph->target[edge] == node)
                result[column] += weight * input[graph->source[edge] * stride + column];
            if (term.side != TD_INCOMING && graph->source[edge] == node)
                result[column] += weight * input[graph->target[edge] * stride + column];
        }
}

/* `result` starts as zeros. */
static void find_term(td_term term, const float *input, const td_graph *graph, int edge_count, int64_t row,
                      double *result)
{
    if (term.op >= TD_TERM_SUM) {
        if (term.side != TD_OUTGOING)
            aggregate(term, input, graph->target, edge_count, row, result);
        if (term.side != TD_INCOMING)
            aggregate(term, input, graph->source, edge_count, row, result);
        return;
    }
    const int64_t stride = TD_PADDED(term.width);
    for (int column = 0; column < term.width; column++) {
        if (term.op == TD_TERM_VALUE) {
            result[column] = input[row * stride + column];
            continue;
        }
        const double s = input[graph->source[row] * stride + column],
                     t = input[graph->target[row] * stride + column];
        result[column] = term.op == TD_TERM_PRODUCT    ? s * t
                         : term.op == TD_TERM_ABS_DIFF ? fabs(s - t)
                                                       : s / (t + 1e-8);
    }
}

static void finish(const td_layer *layer, const double *sums, double *result)
{
    double squares = 0;
    for (int column = 0; column < layer->width; column++)
        squares += sums[column] * sums[column];
    const double divisor = layer->normalise ? sqrt(squares / layer->width + 1e-5) : 1;
    for (int column = 0; column < TD_PADDED(layer->width); column++) {
        const double value = sums[column] / divisor;
        result[column] =
            column >= layer->width
                ? 0
                : activate(layer->activation,
                           layer->scale ? value * layer->scale[column] + layer->shift[column] : value);
    }
}

void reference_row(const td_stage *stage, const td_stage_args *args, int edge_count, int64_t row,
                   double result[REFERENCE_MAX_WIDTH])
{
    double *inputs = result, sums[REFERENCE_MAX_WIDTH] = {0};
    for (int i = 0; i < stage->layers[0].depth; i++)
        inputs[i] = 0;
    for (int i = 0, at = 0; i < stage->term_count; at += TD_PADDED(stage->terms[i].width), i++)
        if (stage->terms[i].op == TD_TERM_WEIGHTED)
            weigh(stage->terms[i], args->inputs[i], args->edge_weights[i], &args->graph, edge_count, row,
                  inputs + at);
        else
            find_term(stage->terms[i], args->inputs[i], &args->graph, edge_count, row, inputs + at);

    for (int i = 0; i < stage->layer_count; i++) {
        const td_layer *layer = &stage->layers[i];
        const int64_t stride = TD_PADDED(layer->width);
        for (int column = 0; column < stride; column++) {
            sums[column] = layer->bias[column];
            if (i == 0 && args->source_part)
                sums[column] += (double)args->source_part[args->graph.source[row] * stride + column] +
                                args->target_part[args->graph.target[row] * stride + column];
        }
        for (int64_t input = 0; input < layer->depth; input++) {
            const double operand = reference_round(stage->precision, inputs[input]);
            for (int column = 0; column < layer->width; column++)
                sums[column] += operand * layer->weight[input * stride + column];
        }
        finish(layer, sums, result);
    }
    const int width = stage->layers[stage->layer_count - 1].width;
    for (int column = 0; args->residual && column < width; column++)
        result[column] += args->residual[row * TD_PADDED(width) + column];
}
