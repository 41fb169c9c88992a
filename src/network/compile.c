/* Turns stages into steps, rewriting them to do less work:
 *  - the first layer's products with source(x) and target(x) are steps on nodes, done once a node;
 *  - an input that stands twice is read once, with its weights added;
 *  - LayerNorm's subtraction of the mean is folded into the weights.
 * Each of these changes a rounding, so none is done in fixed point. */
#include "src/network/compile.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/network/rows.h"
#include "src/core/event.h"
#include "src/core/settings.h"
#include "src/network/buffers.h"
#include "src/network/inputs.h"
#include "src/network/mlp.h"

typedef struct {
    td_network *network;
    td_precision precision;
    json_t *mlps, *names;
    const td_safetensors *weights;
    td_error *error;
} compiler;

static void *acquire_zeroed(size_t bytes)
{
    void *block = aligned_alloc(TD_ARENA_ALIGNMENT, bytes);
    return block ? memset(block, 0, bytes) : NULL;
}

static void release_block(void *block, size_t bytes)
{
    (void)bytes;
    free(block);
}

static bool is_fixed(const compiler *c)
{
    return c->precision == TD_PRECISION_FIXED;
}

static double mean_of(const float *values, int count, int64_t stride)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i * stride];
    return sum / count;
}

/* Adds a value for each of the layer's outputs to `row`, less their mean if `centred`. */
static void add_to_row(float *row, const float *values, int count, int64_t stride, bool centred)
{
    const double mean = centred ? mean_of(values, count, stride) : 0;
    for (int i = 0; i < count; i++)
        row[i] += (float)(values[i * stride] - mean);
}

/* Sets `*padded` to a copy of `values` in a padded row. If `values` is NULL, it leaves `*padded` as it is. */
static td_code pad_vector(compiler *c, const float *values, int count, bool centred, const float **padded)
{
    if (!values)
        return TD_OK;
    float *row = td_arena_take(&c->network->memory, sizeof *row * TD_PADDED(count));
    if (!row)
        return td_fail_memory(c->error);
    add_to_row(row, values, count, 1, centred);
    *padded = row;
    return TD_OK;
}

/* Returns the first of an input's rows in the weights of the step's first layer. The input becomes a new term
 * of the step, unless an equal term is there already. */
static int first_weight_row(td_step *step, const td_stage_input *input)
{
    td_stage *stage = &step->stage;
    int row = 0;
    for (int i = 0; i < stage->term_count; row += TD_PADDED(stage->terms[i].width), i++)
        if (stage->precision != TD_PRECISION_FIXED && step->inputs[i] == input->value &&
            stage->terms[i].op == input->term.op && stage->terms[i].side == input->term.side &&
            step->edge_weights[i] == input->edge_weights)
            return row;
    step->edge_weights[stage->term_count] = input->edge_weights;
    step->inputs[stage->term_count] = input->value;
    stage->terms[stage->term_count++] = input->term;
    return row;
}

/* Whether an input is a term of the product at `place`. The products at the source and at the target both
 * have every input from either end, with zero weights for those of the other end. */
static bool is_term_at(const td_stage_input *input, td_input_place place)
{
    return (input->place == TD_AT_ROW) == (place == TD_AT_ROW);
}

/* Appends to `step` the product of `from` with the inputs at `place`, with no bias. */
static td_code add_product(compiler *c, td_step *step, const td_mlp_layer *from,
                           const td_stage_inputs *inputs, td_input_place place)
{
    const bool is_first = step->stage.layer_count == 0;
    const int64_t stride = TD_PADDED(from->outputs);
    int rows[TD_MAX_TERMS] = {0}, depth = 0;
    for (int i = 0; i < inputs->count; i++) {
        if (!is_term_at(&inputs->list[i], place))
            continue;
        rows[i] = is_first ? first_weight_row(step, &inputs->list[i]) : 0;
        depth = TD_MAX(depth, rows[i] + TD_PADDED(inputs->list[i].term.width));
    }
    float *weight = td_arena_take(&c->network->memory, sizeof *weight * (size_t)((depth + 1) * stride));
    if (!weight)
        return td_fail_memory(c->error);

    const float *column = from->weight;
    for (int i = 0; i < inputs->count; i++)
        for (int k = 0; k < inputs->list[i].term.width; k++, column++)
            if (inputs->list[i].place == place)
                add_to_row(weight + (rows[i] + k) * stride, column, from->outputs, from->inputs,
                           from->layer_norm && !is_fixed(c));
    for (int64_t at = 0; !is_fixed(c) && at < depth * stride; at += TD_ELEMENTS)
        td_store(weight + at, td_round_to(c->precision, td_load(weight + at)));
    if (td_find_nonfinite(weight, depth * stride) >= 0)
        return td_fail(c->error, TD_INVALID_ARGUMENT, "a weight is too large for the model's precision");

    const float *zero_bias = weight + depth * stride;
    step->stage.layers[step->stage.layer_count++] = (td_layer){depth, from->outputs, weight, zero_bias};
    c->network->values[td_step_output((int)(step - c->network->steps))].width = from->outputs;
    return TD_OK;
}

static td_step *begin_step(compiler *c, td_domain domain)
{
    td_network *network = c->network;
    network->values[td_step_output(network->step_count)].domain = domain;
    td_step *step = &network->steps[network->step_count++];
    *step = (td_step){
        .stage.precision = c->precision, .residual = TD_NO_VALUE, .parts = {TD_NO_VALUE, TD_NO_VALUE}};
    return step;
}

static int last_value(const compiler *c)
{
    return td_step_output(c->network->step_count - 1);
}

/* Begins a step with `layer` as its first. If the inputs include source(x) or target(x), two steps on nodes
 * come before it, for the layer's products with those. */
static td_code begin_steps(compiler *c, const td_mlp_layer *layer, const td_stage_inputs *inputs,
                           td_step **step)
{
    bool reads_nodes = false;
    for (int i = 0; i < inputs->count; i++)
        reads_nodes = reads_nodes || inputs->list[i].place != TD_AT_ROW;
    int parts[2] = {TD_NO_VALUE, TD_NO_VALUE};
    for (td_input_place end = TD_AT_SOURCE; reads_nodes && end <= TD_AT_TARGET; end++) {
        TD_TRY(add_product(c, begin_step(c, TD_NODES), layer, inputs, end));
        parts[end] = last_value(c);
    }
    *step = begin_step(c, inputs->domain);
    memcpy((*step)->parts, parts, sizeof parts);
    return TD_OK;
}

static td_code add_layer(compiler *c, td_step *step, const td_mlp_layer *from, const td_stage_inputs *inputs)
{
    TD_TRY(add_product(c, step, from, inputs, TD_AT_ROW));
    td_layer *layer = &step->stage.layers[step->stage.layer_count - 1];
    layer->normalise = from->layer_norm;
    *(from->event_scale ? &step->event_norm.activation : &layer->activation) = from->activation;
    TD_TRY(pad_vector(c, from->bias, from->outputs, from->layer_norm && !is_fixed(c), &layer->bias));
    TD_TRY(pad_vector(c, from->scale, from->outputs, false, &layer->scale));
    TD_TRY(pad_vector(c, from->shift, from->outputs, false, &layer->shift));
    TD_TRY(pad_vector(c, from->event_scale, from->outputs, false, &step->event_norm.scale));
    return pad_vector(c, from->event_shift, from->outputs, false, &step->event_norm.shift);
}

static td_code add_mlp(compiler *c, const char *mlp, td_stage_inputs inputs)
{
    json_t *layers = json_object_get(c->mlps, mlp);
    if (json_array_size(layers) < 1 || json_array_size(layers) > TD_MAX_STAGE_LAYERS)
        return td_fail(c->error, TD_INVALID_ARGUMENT,
                       "'mlps' must have '%.100s', as a list of 1 to %d layers", mlp, TD_MAX_STAGE_LAYERS);
    td_step *step = NULL;
    for (size_t i = 0; i < json_array_size(layers); i++) {
        td_mlp_layer layer;
        TD_TRY(
            td_mlp_layer_read(mlp, i, json_array_get(layers, i), c->weights, inputs.width, &layer, c->error));
        if (layer.event_scale && is_fixed(c))
            return td_fail(c->error, TD_INVALID_ARGUMENT, "the precision 'fixed' has no 'event_norm'");
        /* An event's statistics need every row, so a layer that takes them ends its step. */
        const bool needs_step = !step || step->event_norm.scale;
        if ((needs_step && begin_steps(c, &layer, &inputs, &step) != TD_OK) ||
            add_layer(c, step, &layer, &inputs) != TD_OK)
            return td_error_context(c->error, "layer %zu of '%.100s'", i, mlp);
        inputs.list[0] = (td_stage_input){last_value(c), {.width = layer.outputs}, TD_AT_ROW, TD_NO_VALUE};
        inputs.count = 1;
        inputs.width = layer.outputs;
    }
    return TD_OK;
}

static td_code name_value(compiler *c, const char *name, int value)
{
    if (json_object_get(c->names, name))
        return td_fail(c->error, TD_INVALID_ARGUMENT, "the name '%.100s' is already taken", name);
    return json_object_set_new(c->names, name, json_integer(value)) == 0 ? TD_OK : td_fail_memory(c->error);
}

/* In fixed point no products are moved to the nodes, so each edge reads its source and target itself. */
static td_code suit_inputs_to_fixed(compiler *c, td_stage_inputs *inputs)
{
    for (td_stage_input *input = inputs->list; input < inputs->list + inputs->count; input++) {
        if (input->term.op == TD_TERM_RATIO || input->term.op == TD_TERM_STD)
            return td_fail(c->error, TD_INVALID_ARGUMENT, "the precision 'fixed' has no 'ratio' or 'std'");
        if (input->place != TD_AT_ROW)
            input->term.op = input->place == TD_AT_SOURCE ? TD_TERM_SOURCE : TD_TERM_TARGET;
        input->place = TD_AT_ROW;
    }
    return TD_OK;
}

/* Adds what follows a stage's MLP to its last step. `residual` may be NULL. */
static td_code end_stage(compiler *c, td_activation activation, const char *residual)
{
    td_step *step = &c->network->steps[c->network->step_count - 1];
    td_layer *last = &step->stage.layers[step->stage.layer_count - 1];
    if (step->event_norm.scale && (activation != TD_IDENTITY || residual))
        return td_fail(c->error, TD_INVALID_ARGUMENT,
                       "'activation' and 'residual' cannot follow a layer with 'event_norm'");
    if (activation != TD_IDENTITY && last->activation != TD_IDENTITY)
        return td_fail(c->error, TD_INVALID_ARGUMENT, "'activation' needs an MLP whose last layer has none");
    if (activation != TD_IDENTITY)
        last->activation = activation;
    if (!residual)
        return TD_OK;
    json_t *index = json_object_get(c->names, residual);
    const td_value *added = &c->network->values[json_integer_value(index)],
                   *output = &c->network->values[last_value(c)];
    if (!index || added->domain != output->domain || added->width != output->width)
        return td_fail(c->error, TD_INVALID_ARGUMENT,
                       "'residual' must name an earlier stage or feature with %d values for each %s",
                       output->width, output->domain == TD_NODES ? "node" : "edge");
    step->residual = (int)json_integer_value(index);
    return TD_OK;
}

static td_code add_stage(compiler *c, json_t *settings)
{
    const char *name = NULL, *mlp = NULL, *residual = NULL;
    td_activation activation = TD_IDENTITY;
    float drop_below = 0;
    json_t *list = NULL;
    const td_setting fields[] = {
        {"name", TD_SETTING_STRING, &name, .required = true},
        {"mlp", TD_SETTING_STRING, &mlp, .required = true},
        {"inputs", TD_SETTING_ARRAY, &list, .required = true},
        {"activation", TD_SETTING_CHOICE, &activation, .choices = td_activation_names},
        {"residual", TD_SETTING_STRING, &residual},
        {"drop_below", TD_SETTING_FLOAT, &drop_below, 0, 1},
    };
    TD_TRY(td_settings_read(settings, fields, TD_COUNT(fields), c->error));
    td_stage_inputs inputs;
    TD_TRY(td_stage_inputs_read(list, c->names, c->network->values, &inputs, c->error));
    if (c->network->is_embedding && inputs.domain != TD_NODES)
        return td_fail(c->error, TD_INVALID_ARGUMENT, "an embedding has no edges");
    if (is_fixed(c))
        TD_TRY(suit_inputs_to_fixed(c, &inputs));
    TD_TRY(add_mlp(c, mlp, inputs));
    TD_TRY(end_stage(c, activation, residual));
    c->network->steps[c->network->step_count - 1].drop_below = drop_below;
    return name_value(c, name, last_value(c));
}

static bool is_logit(const td_value *value)
{
    return value->domain == TD_EDGES && value->width == 1;
}

/* An undirected network's edges come in pairs, and BatchNorm counts every row, so neither may lose any. */
static td_code check_gates(const td_network *network, td_error *error)
{
    bool has_gate = false, needs_every_row = network->undirected;
    for (int i = 0; i < network->step_count; i++) {
        const td_step *step = &network->steps[i];
        if (step->drop_below > 0 &&
            (!is_logit(&network->values[td_step_output(i)]) || i + 1 == network->step_count))
            return td_fail(
                error, TD_INVALID_ARGUMENT,
                "a stage with 'drop_below' must give one value for each edge, and not be the last");
        needs_every_row |= has_gate && step->event_norm.scale;
        has_gate |= step->drop_below > 0;
    }
    return has_gate && needs_every_row
               ? td_fail(error, TD_INVALID_ARGUMENT,
                         "'drop_below' cannot be used in an 'undirected' network, or before an 'event_norm'")
               : TD_OK;
}

static td_code add_stages(compiler *c, json_t *stages)
{
    td_network *network = c->network;
    network->values[TD_NODE_FEATURES_VALUE] = (td_value){TD_NODES, network->features.node_count};
    network->values[TD_EDGE_FEATURES_VALUE] = (td_value){TD_EDGES, network->features.edge_count};
    TD_TRY(name_value(c, "node_features", TD_NODE_FEATURES_VALUE));
    if (network->features.edge_count > 0)
        TD_TRY(name_value(c, "edge_features", TD_EDGE_FEATURES_VALUE));

    for (size_t i = 0; i < json_array_size(stages); i++)
        if (add_stage(c, json_array_get(stages, i)) != TD_OK)
            return td_error_context(c->error, "stage %zu", i);
    if (!network->is_embedding && !is_logit(td_network_output(network)))
        return td_fail(c->error, TD_INVALID_ARGUMENT, "the last stage must give one value for each edge");
    return check_gates(network, c->error);
}

/* Where a half precision stands in for FP32, rounding the features would be its largest error. So terms that
 * read them also keep what the rounding leaves over. */
static void keep_remainders_of_features(td_network *network)
{
    for (td_step *step = network->steps; step < network->steps + network->step_count; step++)
        for (int i = 0; i < step->stage.term_count; i++)
            step->stage.terms[i].keeps_remainder =
                step->stage.terms[i].op == TD_TERM_VALUE && step->inputs[i] <= TD_EDGE_FEATURES_VALUE;
}

/* Compiles the stages in one precision, replacing the network's steps and values. */
static td_code compile_in(compiler *c, td_precision precision, json_t *stages)
{
    /* At worst a stage has a step for each layer, and two more on nodes. */
    enum { MAX_STEPS_PER_STAGE = TD_MAX_STAGE_LAYERS + 2 };
    td_network *network = c->network;
    const int most_steps = (int)json_array_size(stages) * MAX_STEPS_PER_STAGE;
    network->step_count = 0;
    network->steps = td_arena_take(&network->memory, sizeof(td_step) * (size_t)most_steps);
    network->values = td_arena_take(&network->memory, sizeof(td_value) * (size_t)td_step_output(most_steps));
    c->precision = precision;
    c->names = json_object();
    const td_code code =
        network->steps && network->values && c->names ? add_stages(c, stages) : td_fail_memory(c->error);
    json_decref(c->names);
    return code;
}

td_code td_network_compile(td_network *network, json_t *stages, json_t *mlps, const td_safetensors *weights,
                           td_error *error)
{
    enum { MAX_STAGES = 256 };
    network->memory = (td_arena){acquire_zeroed, release_block};
    if (json_array_size(stages) < 1 || json_array_size(stages) > MAX_STAGES)
        return td_fail(error, TD_INVALID_ARGUMENT, "'stages' must have 1 to %d entries", MAX_STAGES);
    compiler c = {.network = network, .mlps = mlps, .weights = weights, .error = error};
    TD_TRY(compile_in(&c, network->gpu_precision, stages));
    network->gpu_steps = network->steps;
    if (network->precision != network->gpu_precision)
        keep_remainders_of_features(network);
    if (network->cpu_precision != network->gpu_precision || network->precision != network->gpu_precision)
        TD_TRY(compile_in(&c, network->cpu_precision, stages));
    network->cpu_steps = network->steps;
    if (network->precision != network->cpu_precision)
        TD_TRY(compile_in(&c, network->precision, stages));
    td_network_assign_buffers(network);
    return TD_OK;
}
