/* Scores the edges of a graph that the caller has built. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/core/model.h"
#include "src/core/settings.h"
#include "src/core/transfer.h"
#include "src/network/load.h"
#include "src/network/run.h"

enum { NODE_FEATURES, EDGE_INDEX, REGION };

typedef struct {
    td_network network;
    int max_nodes, max_edges;
} scorer;

static td_code load(td_model *model, json_t *settings, td_error *error)
{
    model->takes = TD_TAKES_GRAPH;
    enum { MAX_ROWS = 1 << 28 };
    scorer *self = model->state = malloc(sizeof *self);
    if (!self)
        return td_fail_memory(error);
    *self = (scorer){.max_nodes = 4000000, .max_edges = 10000000};
    const td_setting limits[] = {
        {"max_nodes", TD_SETTING_INT, &self->max_nodes, 1, MAX_ROWS},
        {"max_edges", TD_SETTING_INT, &self->max_edges, 1, MAX_ROWS},
    };
    TD_TRY(td_settings_take_numbers(settings, limits, TD_COUNT(limits), error));
    td_network *network = &self->network;
    TD_TRY(td_network_load(network, model, NULL, settings, error));

    const td_tensor_spec scores = {"scores", TD_FP32, 1, {TD_DIM('E')}};
    const td_tensor_spec inputs[] = {
        [NODE_FEATURES] = {"node_features", TD_FP32, 2, {TD_DIM('N'), network->features.node_count}},
        [EDGE_INDEX] = {"edge_index", TD_INT64, 2, {2, TD_DIM('E')}, .other_dtype = TD_INT32},
        [REGION] = {"region", TD_INT32, 1, {TD_DIM('N')}},
    };
    td_model_declare(model, inputs, network->overwrites_strip_endcap ? REGION + 1 : REGION, &scores, 1);
    return TD_OK;
}

static void unload(void *state)
{
    td_network_release(&((scorer *)state)->network);
    free(state);
}

static int64_t node_count(const td_event *event)
{
    return event->bound[NODE_FEATURES]->shape[0];
}

static int64_t edge_count(const td_event *event)
{
    return event->bound[EDGE_INDEX]->shape[1];
}

static int64_t edges_to_score(const td_event *event)
{
    return event->error.code == TD_OK ? edge_count(event) : 0;
}

static td_code check(const td_model *model, td_event *event)
{
    const scorer *self = model->state;
    const int64_t nodes = node_count(event), edges = edge_count(event);
    if (nodes > self->max_nodes || edges > self->max_edges)
        return td_fail(&event->error, TD_RESOURCE_EXHAUSTED,
                       "the graph has %" PRId64 " nodes and %" PRId64
                       " edges, but the model's max_nodes is %d and its max_edges %d",
                       nodes, edges, self->max_nodes, self->max_edges);
    for (int64_t at = 0; at < 2 * edges; at++) {
        const int64_t node = td_tensor_integer(event->bound[EDGE_INDEX], at);
        if (node < 0 || node >= nodes)
            return td_fail(&event->error, TD_INVALID_ARGUMENT,
                           "input 'edge_index': edge %" PRId64 " %s at node %" PRId64
                           ", outside the event's %" PRId64 " nodes",
                           at % edges, at < edges ? "starts" : "ends", node, nodes);
    }
    event->rows = nodes + edges;
    return TD_OK;
}

static td_code place(const td_model *model, td_device *device, void **resident, td_error *error)
{
    td_placed_network *placed = NULL;
    const td_code code = td_network_place(&((const scorer *)model->state)->network, device, &placed, error);
    *resident = placed;
    return code;
}

static void evict(const td_model *model, td_device *device, void *resident)
{
    td_network_evict(&((const scorer *)model->state)->network, device, resident);
}

/* The device numbers the nodes across the batch, since a GPU's host would take half as long over that as the
 * GPU does over the network. */
static td_graph send_edges(td_lane *lane, td_event *const *events, const td_graph_batch *batch,
                           bool undirected)
{
    const int32_t count = (int32_t)batch->event_count, edges = batch->first_row[TD_EDGES][count];
    td_sent_edges *sent = NULL;
    if (!TD_HOST_SCRATCH(lane, sent, count))
        return (td_graph){0};
    for (int64_t i = 0, first_byte = 0; i < count; i++) {
        const td_tensor *indices = events[i]->bound[EDGE_INDEX];
        sent[i] = (td_sent_edges){first_byte, batch->first_row[TD_NODES][i],
                                  (int32_t)td_dtype_size(indices->dtype)};
        first_byte += (int64_t)td_tensor_bytes(indices);
    }
    td_join_args args = {.event_count = count, .undirected = undirected};
    args.bytes = td_send_column(lane, events, batch->event_count, EDGE_INDEX);
    args.events = TD_SEND(lane, sent, count);
    args.first_edge = TD_SEND(lane, batch->first_row[TD_EDGES], count + 1);
    TD_SCRATCH(lane, args.source, edges);
    TD_SCRATCH(lane, args.target, edges);
    td_launch(lane, TD_KERNEL_join_edge, &args, edges);
    return td_list_edges(lane, args.source, args.target, batch->first_row[TD_NODES][count], edges);
}

static td_code send_graphs(const td_network *network, td_lane *lane, td_event *const *events, size_t count,
                           td_graph_batch *batch)
{
    int32_t *first_node = NULL, *first_edge = NULL;
    TD_HOST_SCRATCH(lane, first_node, count + 1);
    if (!TD_HOST_SCRATCH(lane, first_edge, count + 1))
        return lane->error.code;
    first_node[0] = first_edge[0] = 0;
    for (size_t i = 0; i < count; i++) {
        first_node[i + 1] = first_node[i] + (int32_t)node_count(events[i]);
        first_edge[i + 1] =
            first_edge[i] + (int32_t)edges_to_score(events[i]) * (network->undirected ? 2 : 1);
    }
    *batch = (td_graph_batch){count, {first_node, first_edge}};
    batch->node_features = td_send_column(lane, events, count, NODE_FEATURES);
    batch->region = td_send_column(lane, events, count, REGION);
    batch->edges = send_edges(lane, events, batch, network->undirected);
    return lane->error.code;
}

static td_code run(const td_model *model, const void *resident, td_lane *lane, td_event *const *events,
                   size_t count)
{
    const td_network *network = &((const scorer *)model->state)->network;
    td_graph_batch batch = {0};
    TD_TRY(send_graphs(network, lane, events, count, &batch));
    if (td_refuse_hubs(lane, events, &batch))
        TD_TRY(send_graphs(network, lane, events, count, &batch));
    const float *scores = td_network_run(network, resident, lane, &batch);
    TD_TRY(lane->error.code);
    for (size_t i = 0; i < count; i++) {
        const int64_t edges = edges_to_score(events[i]);
        if (events[i]->error.code == TD_OK)
            td_fetch_output(lane, events[i], &model->outputs[0], scores, edges);
        scores += edges;
    }
    TD_TRY(lane->device->ops->wait(lane));

    for (size_t i = 0; i < count; i++) {
        const int64_t bad =
            events[i]->error.code ? -1 : td_find_nonfinite(events[i]->outputs[0].data, edge_count(events[i]));
        if (bad >= 0)
            td_error_set(&events[i]->error, TD_INVALID_ARGUMENT,
                         "the network overflowed at edge %" PRId64
                         ": 'node_features' are too large for it, or for its precision",
                         bad);
    }
    return TD_OK;
}

/* Straight tracks, each with true edges and with false ones to its neighbour, so that scores vary. */
static td_code sample(const td_model *model, td_event *event)
{
    enum { TRACKS = 101, HITS = 5, NODES = TRACKS * HITS, EDGES = 2 * TRACKS * (HITS - 1) };
    const td_feature_settings *settings = &((const scorer *)model->state)->network.features;
    float *features = td_event_add_output(event, &model->inputs[NODE_FEATURES], NODES);
    int64_t *ends = td_event_add_output(event, &model->inputs[EDGE_INDEX], EDGES);
    int32_t *region =
        model->input_count > REGION ? td_event_add_output(event, &model->inputs[REGION], NODES) : NULL;
    TD_TRY(event->error.code);

    for (int node = 0; node < NODES; node++) {
        const int track = node / HITS, hit = node % HITS;
        const double r = 32 + 42 * hit, eta = 1.5 * sin(0.05 * track),
                     phi = 0.01 * track + 2e-4 * r * cos(track);
        for (int i = 0; i < settings->node_count; i++)
            *features++ = (float)(i == settings->r     ? r
                                  : i == settings->phi ? phi
                                  : i == settings->z   ? r * sinh(eta)
                                  : i == settings->eta ? eta
                                                       : 0.5 * settings->scales[i] * sin(node + 1.7 * i));
        if (region)
            region[node] = node % 7;
        for (int other = track; hit + 1 < HITS && other <= track + 1; other++, ends++) {
            ends[0] = node;
            ends[EDGES] = other % TRACKS * HITS + hit + 1;
        }
    }
    return TD_OK;
}

/* In half precision, a last-bit difference can tip a rounding, and a few scores then move far. Fixed point
 * must be exact. */
static bool agree(const td_model *model, const td_event *a, const td_event *b)
{
    const td_network *network = &((const scorer *)model->state)->network;
    const float *first = a->outputs[0].data, *second = b->outputs[0].data;
    const int64_t count = a->outputs[0].shape[0];
    if (network->precision == TD_PRECISION_FIXED || count != b->outputs[0].shape[0])
        return false;
    double largest = 0, sum = 0;
    for (int64_t i = 0; i < count; i++) {
        largest = fmax(largest, fabsf(first[i] - second[i]));
        sum += fabsf(first[i] - second[i]);
    }
    return td_is_always_fp32(network) ? largest <= 2e-3 && sum < 1e-4 * (double)count
                                      : sum < 1e-2 * (double)count;
}

const td_kind td_edge_scores_kind = {"edge_scores", load, unload, check, place, evict, run, sample, agree};
