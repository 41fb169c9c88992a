/* Runs a network's stage (stage.h) in saturating fixed point, as an FPGA would. It is all integer arithmetic,
 * so every device gives the same bits. Rounding is always to the nearest, with halves going upward. */
#ifndef TD_KERNELS_NETWORK_FIXED_H
#define TD_KERNELS_NETWORK_FIXED_H

#include "kernels/network/fixed_args.h"
#include "kernels/network/rows.h"

TD_INLINE int64_t td_fixed_one(const td_fixed_format *format)
{
    return (int64_t)1 << format->fraction_bits;
}

TD_INLINE int64_t td_limit(int64_t value, int64_t least, int64_t most)
{
    return value < least ? least : value > most ? most : value;
}

TD_INLINE int32_t td_saturate(const td_fixed_format *format, int64_t value)
{
    const int64_t limit = (int64_t)1 << (format->word_bits - 1);
    return (int32_t)td_limit(value, -limit, limit - 1);
}

/* The word nearest to a value. A NaN becomes the least word. */
TD_INLINE int32_t td_quantise(const td_fixed_format *format, double value)
{
    const double limit = 1 << TD_MAX_WORD_BITS, scaled = value * (double)td_fixed_one(format) + 0.5;
    return td_saturate(format, (int64_t)floor(scaled > limit ? limit : scaled > -limit ? scaled : -limit));
}

/* Brings a product of two words back to a word's scale, without saturating it. */
TD_INLINE int64_t td_rescale(const td_fixed_format *format, int64_t product)
{
    return (product + td_fixed_one(format) / 2) >> format->fraction_bits;
}

/* A rounded quotient. The divisor must be positive. */
TD_INLINE int64_t td_divide(int64_t dividend, int64_t divisor)
{
    const int64_t shifted = 2 * dividend + divisor;
    return shifted / (2 * divisor) - (shifted % (2 * divisor) < 0);
}

/* The square root, rounded down. The result is exact, whichever way sqrt rounded. */
TD_INLINE int64_t td_whole_root(int64_t square)
{
    const int64_t near = (int64_t)sqrt((double)square);
    return near - (near * near > square) + ((near + 1) * (near + 1) <= square);
}

TD_INLINE int64_t td_word_at(const td_fixed_format *format, const float *rows, int64_t row, int width,
                             int column)
{
    return td_quantise(format, (double)rows[row * TD_PADDED(width) + column]);
}

TD_INLINE float td_word_value(const td_fixed_format *format, int32_t word)
{
    return (float)word * (1.0F / (float)td_fixed_one(format));
}

/* Whether an activation's table holds its difference from ReLU. Those that grow without bound do, so that
 * they stay right beyond the table's ends. */
TD_INLINE bool td_is_beside_relu(td_activation activation)
{
    return activation == TD_ELU || activation == TD_GELU || activation == TD_SILU;
}

TD_INLINE int32_t td_activate_word(const td_fixed_format *format, td_activation activation, int32_t word)
{
    const int32_t positive = word > 0 ? word : 0;
    if (activation == TD_IDENTITY || activation == TD_RELU)
        return activation == TD_RELU ? positive : word;
    if (activation == TD_LEAKY_RELU)
        return word > 0 ? word : (int32_t)td_divide(word, TD_LEAKY_RELU_DIVISOR);
    const int64_t size = (int64_t)1 << format->table_bits, reach = TD_TABLE_REACH * td_fixed_one(format);
    const int64_t index = td_limit((word + reach) * size / (2 * reach), 0, size - 1);
    const int32_t entry = format->tables[((int)activation - TD_FIRST_TABLED) * size + index];
    return td_is_beside_relu(activation) ? td_saturate(format, (int64_t)entry + positive) : entry;
}

/* One column of term `index` of a node, reduced over its edges on one side. */
TD_INLINE int64_t td_reduce_words(const td_fixed_stage_args *args, int index, int side, int64_t node,
                                  int column)
{
    const td_fixed_format *format = &args->format;
    const td_term term = args->terms[index];
    const td_graph *graph = &args->arrays.graph;
    const int32_t begin = graph->offsets[side][node], end = graph->offsets[side][node + 1];
    int64_t result = 0;
    for (int32_t at = begin; at < end; at++) {
        const int32_t edge = graph->edges[side][at];
        const int32_t row = term.op == TD_TERM_WEIGHTED ? td_other_ends(graph, side)[edge] : edge;
        int64_t word = td_word_at(format, args->arrays.inputs[index], row, term.width, column);
        if (term.op == TD_TERM_WEIGHTED)
            word = td_saturate(
                format,
                td_rescale(format, word * td_word_at(format, args->arrays.edge_weights[index], edge, 1, 0)));
        if (term.op != TD_TERM_MAX && term.op != TD_TERM_MIN)
            result += word;
        else if (at == begin || (term.op == TD_TERM_MAX) == (word > result))
            result = word;
    }
    return term.op == TD_TERM_MEAN && begin < end ? td_divide(result, end - begin) : result;
}

/* One column of term `index` of a row, before it is saturated. */
TD_INLINE int64_t td_term_word(const td_fixed_stage_args *args, int index, int64_t row, int column)
{
    const td_term term = args->terms[index];
    const float *input = args->arrays.inputs[index];
    if (term.op == TD_TERM_VALUE)
        return td_word_at(&args->format, input, row, term.width, column);
    if (term.op >= TD_TERM_SUM) {
        int64_t sum = 0;
        for (int side = td_first_side(term.side); side <= td_last_side(term.side); side++)
            sum += td_reduce_words(args, index, side, row, column);
        return sum;
    }
    const int32_t *first_end =
        term.op == TD_TERM_TARGET ? args->arrays.graph.target : args->arrays.graph.source;
    const int64_t first = td_word_at(&args->format, input, first_end[row], term.width, column);
    if (term.op == TD_TERM_SOURCE || term.op == TD_TERM_TARGET)
        return first;
    const int64_t second =
        td_word_at(&args->format, input, args->arrays.graph.target[row], term.width, column);
    return term.op == TD_TERM_PRODUCT ? td_rescale(&args->format, first * second)
           : first > second           ? first - second
                                      : second - first;
}

TD_INLINE void td_multiply_words(const td_fixed_format *format, const td_fixed_layer *layer,
                                 const int32_t *inputs, int32_t *outputs)
{
    for (int first = 0; first < layer->width; first += TD_FIXED_COLUMNS) {
        int64_t sums[TD_FIXED_COLUMNS] = {0};
        const int32_t *weights = layer->weight + first;
        for (int input = 0; input < layer->depth; input++, weights += TD_PADDED(layer->width))
            for (int i = 0; i < TD_FIXED_COLUMNS; i++)
                sums[i] += (int64_t)inputs[input] * weights[i];
        for (int i = 0; i < TD_FIXED_COLUMNS; i++)
            outputs[first + i] = td_saturate(format, td_rescale(format, sums[i]) + layer->bias[first + i]);
    }
}

/* LayerNorm, without its scale and shift. */
TD_INLINE void td_normalise_words(const td_fixed_format *format, int width, int32_t *words)
{
    const int64_t guard = 64;           /* keeps six more bits of the standard deviation */
    const int64_t per_epsilon = 100000; /* 1 / TD_LAYER_NORM_EPSILON */
    const int64_t one = td_fixed_one(format), epsilon = td_divide(one * one, per_epsilon);
    int64_t sum = 0, squares = 0;
    for (int i = 0; i < width; i++)
        sum += words[i];
    const int64_t mean = td_divide(sum, width);
    for (int i = 0; i < width; i++)
        squares += (words[i] - mean) * (words[i] - mean);
    const int64_t root = td_whole_root(guard * guard * (td_divide(squares, width) + (epsilon ? epsilon : 1)));
    for (int i = 0; i < width; i++)
        words[i] = td_saturate(format, td_divide(guard * one * (words[i] - mean), root));
}

TD_INLINE void td_finish_words(const td_fixed_format *format, const td_fixed_layer *layer, int32_t *words)
{
    if (layer->normalise)
        td_normalise_words(format, layer->width, words);
    for (int i = 0; layer->scale && i < layer->width; i++)
        words[i] =
            td_saturate(format, td_rescale(format, (int64_t)words[i] * layer->scale[i]) + layer->shift[i]);
    for (int i = 0; i < layer->width; i++)
        words[i] = td_activate_word(format, layer->activation, words[i]);
}

/* Takes one row through all of a stage's layers. */
TD_INLINE void td_fixed_stage(const td_fixed_stage_args *args, int64_t item)
{
    const td_fixed_format format = args->format;
    const int64_t row = args->first_row + item;
    int32_t *words = args->workspace + 2 * item * args->room, *spare = words + args->room;
    for (int index = 0, at = 0; index < args->term_count; index++)
        for (int column = 0; column < args->terms[index].width; column++)
            words[at++] = td_saturate(&format, td_term_word(args, index, row, column));
    for (int i = 0; i < args->layer_count; i++) {
        int32_t *outputs = spare;
        td_multiply_words(&format, &args->layers[i], words, outputs);
        td_finish_words(&format, &args->layers[i], outputs);
        spare = words;
        words = outputs;
    }
    const int width = args->layers[args->layer_count - 1].width;
    const float *residual = args->arrays.residual;
    float *output = args->arrays.output + row * TD_PADDED(width);
    for (int i = 0; i < width; i++) {
        const int64_t added = residual ? td_word_at(&format, residual, row, width, i) : 0;
        output[i] = td_word_value(&format, td_saturate(&format, words[i] + added));
    }
}

/* The fixed-point form of td_edge_score. */
TD_INLINE void td_fixed_score(const td_fixed_score_args *args, int64_t edge)
{
    const td_fixed_format *format = &args->format;
    const int copies = args->arrays.undirected ? 2 : 1;
    int64_t sum = 0;
    for (int i = 0; i < copies; i++)
        sum += td_word_at(format, args->arrays.logits, copies * edge + i, 1, 0);
    const int32_t score = td_activate_word(format, TD_SIGMOID, (int32_t)td_divide(sum, copies));
    args->arrays.scores[edge] = td_word_value(format, score);
}

#endif
