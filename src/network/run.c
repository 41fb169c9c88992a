#include "src/network/run.h"

#include <stdlib.h>
#include <string.h>

#include "src/core/transfer.h"
#include "src/network/buffers.h"
#include "src/network/fixed.h"
#include "src/network/gate.h"

/* What BatchNorm adds to a variance. It is acorn's value, so that acorn's models give the same scores
 * here. */
#define EVENT_NORM_EPSILON 6e-5F

typedef struct {
    void *stage;
    void *event_scale, *event_shift;
    bool projects; /* it also does the work of the next two steps */
} placed_step;

struct td_placed_network {
    td_placed_fixed *fixed; /* in fixed point, this replaces `steps`; otherwise NULL */
    bool packs;             /* values are stored in half precision between steps */
    placed_step steps[];
};

/* Whether values can be stored in half precision, which halves the memory and its traffic. Only stages read
 * and write such rows, so the features, the output and BatchNorm must not meet one. A network with a residual
 * is left in FP32, or its rounding errors would add up from step to step. */
static bool can_pack(const td_network *network, const td_device *device, const placed_step *placed)
{
    _Static_assert(!TD_CAN_PACK(TD_PADDED(TD_MAX_EDGE_FEATURES)), "edge features are never packed");
    bool can = device->ops->stage_can_pack && !TD_CAN_PACK(TD_PADDED(network->features.node_count)) &&
               !TD_CAN_PACK(TD_PADDED(td_network_output(network)->width));
    for (int i = 0; i < network->step_count; i++)
        can = can && device->ops->stage_can_pack(placed[i].stage) && !network->steps[i].event_norm.scale &&
              network->steps[i].residual == TD_NO_VALUE;
    return can;
}

/* Whether the next two steps only multiply this step's result by a matrix, as the `parts` of the one after,
 * and so can be done in the same pass. Their outputs may share a buffer with this step's inputs. It must
 * therefore read only each row's own inputs, and before it writes. */
static bool is_projected(const td_network *network, int index)
{
    const td_step *step = &network->steps[index];
    bool is = index + 3 < network->step_count && step[3].parts[0] == td_step_output(index + 1) &&
              step[1].stage.term_count == 1 && step[1].inputs[0] == td_step_output(index) &&
              !step->event_norm.scale && step->residual == TD_NO_VALUE;
    for (int i = 0; i < step->stage.term_count; i++)
        is = is && step->stage.terms[i].op != TD_TERM_WEIGHTED;
    return is;
}

/* A step in the precision that a device runs it in. A CPU keeps those that read the features in the network's
 * own, since rounding the features would be the largest error. */
static const td_step *step_for(const td_network *network, const td_device *device, int index)
{
    const td_step *step = &network->steps[index];
    bool rounds = device->has_cpu_bf16;
    for (int i = 0; i < step->stage.term_count; i++)
        rounds = rounds && step->inputs[i] > TD_EDGE_FEATURES_VALUE;
    return device->has_tensor_cores ? &network->gpu_steps[index] : rounds ? &network->cpu_steps[index] : step;
}

td_code td_network_place(const td_network *network, td_device *device, td_placed_network **placed,
                         td_error *error)
{
    *placed = calloc(1, sizeof **placed + (size_t)network->step_count * sizeof(placed_step));
    if (!*placed)
        return td_fail_memory(error);
    if (network->precision == TD_PRECISION_FIXED)
        return td_fixed_place(network, device, &(*placed)->fixed, error);
    for (int i = 0; i < network->step_count; i++) {
        const td_step *step = step_for(network, device, i);
        TD_TRY(device->ops->stage_load(device, &step->stage, &(*placed)->steps[i].stage, error));
        if (!step->event_norm.scale)
            continue;
        const size_t bytes = sizeof(float) * TD_PADDED(network->values[td_step_output(i)].width);
        TD_TRY(device->ops->keep(device, step->event_norm.scale, bytes, &(*placed)->steps[i].event_scale,
                                 error));
        TD_TRY(device->ops->keep(device, step->event_norm.shift, bytes, &(*placed)->steps[i].event_shift,
                                 error));
    }
    placed_step *steps = (*placed)->steps;
    for (int i = 0; device->ops->stage_can_project && i < network->step_count; i++)
        steps[i].projects =
            is_projected(network, i) && device->ops->stage_can_project(steps[i].stage, steps[i + 1].stage);
    (*placed)->packs = can_pack(network, device, steps);
    return TD_OK;
}

void td_network_evict(const td_network *network, td_device *device, td_placed_network *placed)
{
    for (int i = 0; placed && i < network->step_count; i++) {
        device->ops->stage_free(device, placed->steps[i].stage);
        device->ops->discard(device, placed->steps[i].event_scale);
        device->ops->discard(device, placed->steps[i].event_shift);
    }
    if (placed)
        td_fixed_evict(device, placed->fixed);
    free(placed);
}

/* It is taken when a value first needs it, so that those after a gate have only its rows. It is asked for
 * once even if that fails, since the lane's `demand` decides whether the event could ever fit. */
typedef struct {
    float *rows;
    bool is_taken;
} buffer;

typedef struct {
    const td_network *network;
    const td_placed_network *placed;
    const td_graph_batch *batch;
    td_lane *lane;
    td_kept_graph graph;
    buffer *buffers;
    float *scores;               /* for every edge of the batch, from the latest step to have scored it */
    td_event_norm_args norms[2]; /* by domain: the chunks of rows, and room for their moments */
    int32_t chunk_counts[2];
    int32_t *fixed_workspace;
} pass;

static int row_floats(const pass *p, int value)
{
    return TD_ROW_FLOATS(TD_PADDED(p->network->values[value].width), p->placed->packs);
}

/* A value's array, or NULL for TD_NO_VALUE. */
static float *rows_of(const pass *p, int value)
{
    if (value == TD_NO_VALUE)
        return NULL;
    const td_value *of = &p->network->values[value];
    buffer *own = &p->buffers[of->buffer];
    if (!own->is_taken)
        TD_SCRATCH(p->lane, own->rows, (int64_t)p->graph.rows[of->domain] * row_floats(p, value));
    own->is_taken = true;
    return own->rows;
}

/* Cuts each event's rows into chunks for BatchNorm. A chunk never spans two events, so an event's sums do not
 * depend on its batch. */
static void prepare_event_norm(pass *p, td_domain domain)
{
    int stride = 0;
    for (int i = 0; i < p->network->step_count; i++)
        if (p->network->steps[i].event_norm.scale)
            stride = TD_MAX(stride, TD_PADDED(p->network->values[td_step_output(i)].width));
    if (stride == 0)
        return;

    td_lane *lane = p->lane;
    const int32_t events = (int32_t)p->batch->event_count, *first_row = p->batch->first_row[domain];
    td_row_chunk *chunks = NULL;
    int32_t *event_chunks = NULL, count = 0;
    TD_HOST_SCRATCH(lane, chunks, p->graph.rows[domain] / TD_CHUNK_ROWS + events);
    if (!TD_HOST_SCRATCH(lane, event_chunks, events + 1))
        return;
    for (int32_t event = 0; event < events; event++) {
        event_chunks[event] = count;
        for (int32_t row = first_row[event]; row < first_row[event + 1]; row += TD_CHUNK_ROWS)
            chunks[count++] = (td_row_chunk){row, TD_MIN(TD_CHUNK_ROWS, first_row[event + 1] - row), event};
    }
    p->chunk_counts[domain] = event_chunks[events] = count;

    td_event_norm_args *args = &p->norms[domain];
    args->chunks = TD_SEND(lane, chunks, count);
    args->event_chunks = TD_SEND(lane, event_chunks, events + 1);
    args->epsilon = EVENT_NORM_EPSILON;
    TD_SCRATCH(lane, args->chunk_moments, (int64_t)count * 2 * stride);
    TD_SCRATCH(lane, args->event_moments, (int64_t)events * 2 * stride);
}

void td_compute_features(td_lane *lane, const td_feature_settings *settings, const td_graph_batch *batch,
                         float *const values[2])
{
    const int32_t edges = batch->first_row[TD_EDGES][batch->event_count];
    td_feature_args args = {*settings,          batch->node_features, batch->region,
                            batch->edges,       values[TD_NODES],     .field_change = batch->field_change,
                            .edge_count = edges};
    td_launch(lane, TD_KERNEL_node_features, &args, batch->first_row[TD_NODES][batch->event_count]);
    if (settings->uses_helices) {
        TD_SCRATCH(lane, args.helices, edges);
        td_launch(lane, TD_KERNEL_edge_helices, &args, TD_CEIL_DIV(edges, TD_MAX_ELEMENTS));
    }
    args.output = values[TD_EDGES];
    if (settings->edge_count > 0)
        td_launch(lane, TD_KERNEL_edge_features, &args, TD_CEIL_DIV(edges, TD_MAX_ELEMENTS));
}

static void drop_padding(float *values, int64_t rows, int width)
{
    for (int64_t row = 1; row < rows; row++)
        memmove(values + row * width, values + row * TD_PADDED(width), sizeof *values * (size_t)width);
}

td_code td_fetch_features(td_lane *lane, const td_feature_settings *settings, const td_graph_batch *batch,
                          float *values[2])
{
    const int widths[] = {settings->node_count, settings->edge_count};
    int64_t rows[2] = {0};
    float *padded[2] = {NULL};
    for (td_domain domain = TD_NODES; domain <= TD_EDGES; domain++) {
        rows[domain] = batch->first_row[domain][batch->event_count];
        TD_SCRATCH(lane, padded[domain], rows[domain] * TD_PADDED(widths[domain]));
    }
    td_compute_features(lane, settings, batch, padded);
    for (td_domain domain = TD_NODES; domain <= TD_EDGES; domain++)
        values[domain] = TD_RECEIVE(lane, padded[domain], rows[domain] * TD_PADDED(widths[domain]));
    TD_TRY(lane->device->ops->wait(lane));
    for (td_domain domain = TD_NODES; domain <= TD_EDGES; domain++)
        drop_padding(values[domain], rows[domain], widths[domain]);
    return TD_OK;
}

static void run_step(const pass *p, int index)
{
    const td_placed_network *all = p->placed;
    const placed_step *placed = &all->steps[index];
    const td_step *step = &p->network->steps[index];
    const td_value *output = &p->network->values[td_step_output(index)];
    td_stage_args args = {.rows = p->graph.rows[output->domain],
                          .graph = p->graph.edges,
                          .output = rows_of(p, td_step_output(index))};
    for (int i = 0; i < step->stage.term_count; i++) {
        args.inputs[i] = rows_of(p, step->inputs[i]);
        args.edge_weights[i] = rows_of(p, step->edge_weights[i]);
    }
    args.source_part = rows_of(p, step->parts[0]);
    args.target_part = rows_of(p, step->parts[1]);
    args.residual = rows_of(p, step->residual);
    args.packs = all->packs;
    if (all->fixed)
        td_fixed_run_step(all->fixed, p->lane, index, &args, p->fixed_workspace);
    else if (placed->projects)
        p->lane->device->ops->stage_project(p->lane, placed->stage, &args,
                                            &(td_projections){{placed[1].stage, placed[2].stage},
                                                              {rows_of(p, td_step_output(index + 1)),
                                                               rows_of(p, td_step_output(index + 2))}});
    else
        p->lane->device->ops->stage_run(p->lane, placed->stage, &args);
    if (!step->event_norm.scale)
        return;

    td_event_norm_args norm = p->norms[output->domain];
    norm.stride = TD_PADDED(output->width);
    norm.scale = placed->event_scale;
    norm.shift = placed->event_shift;
    norm.activation = step->event_norm.activation;
    norm.values = args.output;
    td_launch(p->lane, TD_KERNEL_chunk_moments, &norm, p->chunk_counts[output->domain]);
    td_launch(p->lane, TD_KERNEL_event_moments, &norm, (int64_t)p->batch->event_count * norm.stride);
    td_launch(p->lane, TD_KERNEL_normalise_chunk, &norm, p->chunk_counts[output->domain]);
}

/* Turns a step's logits into scores, which it returns, and records those for the batch's edges. */
static const float *score_edges(pass *p, int index)
{
    const int32_t count = p->graph.rows[TD_EDGES] / (p->network->undirected ? 2 : 1);
    td_score_args args = {.logits = rows_of(p, td_step_output(index)), .undirected = p->network->undirected};
    TD_SCRATCH(p->lane, args.scores, count);
    if (p->placed->fixed)
        td_fixed_run_scores(p->placed->fixed, p->lane, &args, count);
    else
        td_launch(p->lane, TD_KERNEL_edge_score, &args, count);
    if (p->scores)
        td_launch(p->lane, TD_KERNEL_place_kept_score,
                  &(td_kept_score_args){args.scores, p->graph.origins, p->scores}, count);
    else
        p->scores = args.scores;
    return args.scores;
}

/* Goes on with only the edges that a gate keeps, and their rows of each value that is yet to be read. */
static void pass_gate(pass *p, int index)
{
    const td_network *network = p->network;
    p->graph = td_apply_gate(p->lane, &p->graph, score_edges(p, index), network->steps[index].drop_below);
    for (int i = 0; i <= td_step_output(index); i++) {
        buffer *own = &p->buffers[i];
        own->is_taken = own->is_taken && td_buffer_is_needed_after(network, i, index);
        if (own->is_taken)
            own->rows =
                td_keep_rows(p->lane, &p->graph, network->values[i].domain, own->rows, row_floats(p, i));
    }
}

float *td_network_run(const td_network *network, const td_placed_network *placed, td_lane *lane,
                      const td_graph_batch *batch)
{
    const int32_t nodes = batch->first_row[TD_NODES][batch->event_count],
                  edges = batch->first_row[TD_EDGES][batch->event_count];
    pass p = {network, placed, batch, lane, {{nodes, edges}, batch->edges}};
    const int last = network->step_count - 1, value_count = td_step_output(network->step_count);
    if (!TD_HOST_SCRATCH(lane, p.buffers, value_count))
        return NULL;
    memset(p.buffers, 0, sizeof *p.buffers * (size_t)value_count);
    prepare_event_norm(&p, TD_NODES);
    prepare_event_norm(&p, TD_EDGES);
    float *const features[] = {rows_of(&p, TD_NODE_FEATURES_VALUE), rows_of(&p, TD_EDGE_FEATURES_VALUE)};
    td_compute_features(lane, &network->features, batch, features);
    if (placed->fixed)
        p.fixed_workspace = td_fixed_workspace(placed->fixed, lane, TD_MAX(nodes, edges));
    for (int i = 0; i <= last; i += placed->steps[i].projects ? 3 : 1) {
        run_step(&p, i);
        if (network->steps[i].drop_below > 0)
            pass_gate(&p, i);
    }
    if (network->is_embedding)
        return rows_of(&p, td_step_output(last));
    score_edges(&p, last);
    return p.scores;
}
