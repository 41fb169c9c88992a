#include "src/network/fixed.h"

#include <stdlib.h>

#include "kernels/network/fixed.h"
#include "src/core/settings.h"

enum { WORKSPACE_WORDS = 1 << 24 }; /* 64 MiB; a step with more rows than fit takes several launches */

struct td_placed_fixed {
    void *words; /* on the device: the tables, then each layer's arrays */
    td_fixed_format format;
    int room; /* the most words that a row of any step has */
    td_fixed_stage_args steps[];
};

td_code td_fixed_format_read(json_t *settings, td_fixed_format *format, td_error *error)
{
    int integer_bits = 6;
    *format = (td_fixed_format){.word_bits = 16, .table_bits = 10};
    const td_setting fields[] = {
        {"word_bits", TD_SETTING_INT, &format->word_bits, 2, TD_MAX_WORD_BITS},
        {"integer_bits", TD_SETTING_INT, &integer_bits, 1, TD_MAX_WORD_BITS},
        {"table_bits", TD_SETTING_INT, &format->table_bits, 4, 16},
    };
    TD_TRY(td_settings_read_section("fixed_point", settings, fields, TD_COUNT(fields), error));
    format->fraction_bits = format->word_bits - integer_bits;
    if (format->fraction_bits < 0)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "fixed_point: %d 'integer_bits' do not fit in %d 'word_bits'", integer_bits,
                       format->word_bits);
    return TD_OK;
}

static double curve(td_activation activation, double x)
{
    switch (activation) {
    case TD_ELU:
        return x < 0 ? expm1(x) : x;
    case TD_GELU:
        return x * (1 + erf(x / M_SQRT2)) / 2;
    case TD_SILU:
        return x / (1 + exp(-x));
    case TD_SIGMOID:
        return 1 / (1 + exp(-x));
    default:
        return tanh(x);
    }
}

/* Tabulates each smooth activation at the middles of even intervals. For one that is shaped like ReLU, the
 * table has only its difference from ReLU. Returns the end of what it wrote. */
static int32_t *write_tables(const td_fixed_format *format, int32_t *to)
{
    const int size = 1 << format->table_bits;
    for (td_activation activation = (td_activation)TD_FIRST_TABLED; activation <= TD_TANH; activation++)
        for (int i = 0; i < size; i++) {
            const double x = TD_TABLE_REACH * ((2.0 * i + 1) / size - 1);
            *to++ =
                td_quantise(format, curve(activation, x) - (td_is_beside_relu(activation) ? fmax(x, 0) : 0));
        }
    return to;
}

static int32_t *write_words(const td_fixed_format *format, const float *values, int64_t count, int32_t *to)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = values ? td_quantise(format, values[i]) : 0;
    return to + count;
}

/* Writes each layer's bias, scale, shift and weights as words, and fills in `step` except for its pointers.
 * Returns the end of what it wrote. */
static int32_t *write_step(td_placed_fixed *placed, const td_stage *stage, td_fixed_stage_args *step,
                           int32_t *to)
{
    *step = (td_fixed_stage_args){.term_count = stage->term_count, .layer_count = stage->layer_count};
    memcpy(step->terms, stage->terms, sizeof step->terms);
    for (int i = 0; i < stage->layer_count; i++) {
        const td_layer *layer = &stage->layers[i];
        const int64_t stride = TD_PADDED(layer->width);
        const float *const vectors[] = {layer->bias, layer->scale, layer->shift}, *weights = layer->weight;
        for (size_t v = 0; v < TD_COUNT(vectors); v++)
            to = write_words(&placed->format, vectors[v], stride, to);
        int depth = 0;
        for (int term = 0; term < (i == 0 ? stage->term_count : 1); term++) {
            const int width = i == 0 ? stage->terms[term].width : layer[-1].width;
            to = write_words(&placed->format, weights, width * stride, to);
            weights += TD_PADDED(width) * stride;
            depth += width;
        }
        step->layers[i] =
            (td_fixed_layer){depth, layer->width, .normalise = layer->normalise, layer->activation};
        step->room = TD_MAX(step->room, TD_MAX(depth, (int)stride));
    }
    placed->room = TD_MAX(placed->room, step->room);
    return to;
}

/* Points each step at its words on the device, in the order in which write_tables and write_step wrote
 * them. */
static void point_at_words(td_placed_fixed *placed, const td_network *network)
{
    placed->format.tables = placed->words;
    const int32_t *at = placed->format.tables + (TD_TABLES << placed->format.table_bits);
    for (int step = 0; step < network->step_count; step++) {
        placed->steps[step].format = placed->format;
        for (int i = 0; i < placed->steps[step].layer_count; i++) {
            td_fixed_layer *layer = &placed->steps[step].layers[i];
            const int64_t stride = TD_PADDED(layer->width);
            layer->bias = at;
            layer->scale = network->steps[step].stage.layers[i].scale ? at + stride : NULL;
            layer->shift = at + 2 * stride;
            layer->weight = at + 3 * stride;
            at = layer->weight + layer->depth * stride;
        }
    }
}

td_code td_fixed_place(const td_network *network, td_device *device, td_placed_fixed **placed,
                       td_error *error)
{
    size_t most = (size_t)TD_TABLES << network->fixed.table_bits;
    for (const td_step *step = network->steps; step < network->steps + network->step_count; step++)
        for (int i = 0; i < step->stage.layer_count; i++)
            most += (size_t)(step->stage.layers[i].depth + 3) * TD_PADDED(step->stage.layers[i].width);
    td_placed_fixed *self = *placed =
        calloc(1, sizeof *self + (size_t)network->step_count * sizeof *self->steps);
    int32_t *words = self ? malloc(most * sizeof *words) : NULL;
    if (!words)
        return td_fail_memory(error);
    self->format = network->fixed;
    int32_t *end = write_tables(&self->format, words);
    for (int step = 0; step < network->step_count; step++)
        end = write_step(self, &network->steps[step].stage, &self->steps[step], end);
    const td_code code =
        device->ops->keep(device, words, (size_t)(end - words) * sizeof *words, &self->words, error);
    free(words);
    if (code == TD_OK)
        point_at_words(self, network);
    return code;
}

void td_fixed_evict(td_device *device, td_placed_fixed *placed)
{
    if (placed)
        device->ops->discard(device, placed->words);
    free(placed);
}

static int64_t rows_at_a_time(const td_placed_fixed *placed)
{
    return WORKSPACE_WORDS / (2 * placed->room);
}

int32_t *td_fixed_workspace(const td_placed_fixed *placed, td_lane *lane, int64_t rows)
{
    int32_t *workspace = NULL;
    return TD_SCRATCH(lane, workspace, TD_MIN(rows, rows_at_a_time(placed)) * 2 * placed->room);
}

void td_fixed_run_step(const td_placed_fixed *placed, td_lane *lane, int step, const td_stage_args *arrays,
                       int32_t *workspace)
{
    td_fixed_stage_args args = placed->steps[step];
    args.arrays = *arrays;
    args.workspace = workspace;
    for (; args.first_row < arrays->rows; args.first_row += rows_at_a_time(placed))
        td_launch(lane, TD_KERNEL_fixed_stage, &args,
                  TD_MIN(rows_at_a_time(placed), arrays->rows - args.first_row));
}

void td_fixed_run_scores(const td_placed_fixed *placed, td_lane *lane, const td_score_args *arrays,
                         int64_t count)
{
    td_launch(lane, TD_KERNEL_fixed_score, &(td_fixed_score_args){placed->format, *arrays}, count);
}
