/* What trackd-model asks the engine. python/trackd/training/engine.py makes these calls. */
#include <math.h>
#include <stdlib.h>

#include "python/native/labelled.h"
#include "src/analysis/planning/goal.h"
#include "src/analysis/statistics.h"
#include "src/detector/file.h"
#include "src/device/cpu.h"
#include "src/graphs/builder.h"
#include "src/network/features.h"
#include "src/network/fixed.h"
#include "src/network/run.h"

static void set_names(td_python_call *call, json_t *result, const char *key, const char *const *names)
{
    json_t *list = td_python_set(call, result, key, json_array());
    for (; list && *names; names++)
        call->has_lost_result |= json_array_append_new(list, json_string(*names)) != 0;
}

td_code td_python_grammar(td_python_call *call, json_t *result, td_error *error)
{
    td_fixed_format fixed;
    TD_TRY(td_fixed_format_read(NULL, &fixed, error));
    td_python_set(call, result, "fixed_point",
                  json_pack("{sisisi}", "word_bits", fixed.word_bits, "integer_bits",
                            fixed.word_bits - fixed.fraction_bits, "table_bits", fixed.table_bits));
    set_names(call, result, "precisions", td_precision_names);
    set_names(call, result, "gpu_precisions", td_gpu_precision_names);
    set_names(call, result, "cpu_precisions", td_cpu_precision_names);
    td_python_set(call, result, "format", json_integer(TD_MODEL_FORMAT));
    td_python_set(call, result, "max_node_features", json_integer(TD_MAX_NODE_FEATURES));
    td_python_set(call, result, "strip_endcap_features", json_integer(TD_STRIP_ENDCAP_FEATURES));
    td_python_set(call, result, "max_neighbours", json_integer(TD_MAX_NEIGHBOURS));
    td_python_set(call, result, "max_volume_id", json_integer(TD_MAX_VOLUME_ID));
    td_python_set(call, result, "least_radius", json_real(TD_LEAST_SEARCH_RADIUS));
    td_python_set(call, result, "most_radius", json_real(TD_MOST_SEARCH_RADIUS));
    return TD_OK;
}

/* The model is placed on no device, so a gnn_tracks model whose network is still to be trained passes. */
td_code td_python_check_model(td_python_call *call, json_t *result, td_error *error)
{
    td_model *model = NULL;
    const td_code code = td_python_load_folder(call, &model, error);
    if (code == TD_OK)
        td_python_set(call, result, "kind", json_string(model->kind_name));
    td_model_free(model);
    return code;
}

static void describe_tracker(td_python_call *call, json_t *result, const td_detector *detector)
{
    json_t *layers = td_python_set(call, result, "layers", json_array());
    for (const td_detector_layer *layer = detector->layers; layer < detector->layers + detector->layer_count;
         layer++)
        call->has_lost_result |=
            json_array_append_new(layers, json_pack("[iibbf[ff]]", layer->volume_id, layer->layer_id,
                                                    layer->is_barrel, layer->is_pixel, layer->r_max,
                                                    layer->resolution[0], layer->resolution[1])) != 0;
    const float *spot = detector->beam_spot, *size = detector->beam_size;
    td_python_set(call, result, "beam_spot", json_pack("[fff]", spot[0], spot[1], spot[2]));
    td_python_set(call, result, "beam_size", json_pack("[fff]", size[0], size[1], size[2]));
    const float tesla = fabsf(td_detector_field(detector, 0, 0));
    td_python_set(call, result, "field", json_real(tesla < TD_WEAK_FIELD ? 0 : td_significant(tesla, 4)));
    td_python_set(call, result, "pileup", json_integer(detector->collisions.pileup));
}

/* Reads a detector, and a goal for it, and gives them with their defaults filled in. */
td_code td_python_tracker(td_python_call *call, json_t *result, td_error *error)
{
    const char *name = NULL;
    json_t *given = NULL;
    TD_TRY(td_python_unpack(call, error, "{s:s, s:o}", "detector", &name, "goal", &given));
    td_detector *detector = NULL;
    TD_TRY(td_detector_load(name, &detector, error));
    td_goal goal;
    const td_code code = td_goal_read(given, TD_PLANNED_TRACKS, detector, &goal, error);
    if (code == TD_OK) {
        td_python_set(call, result, "goal", td_goal_describe(&goal, TD_PLANNED_SEEDS));
        describe_tracker(call, result, detector);
    }
    td_detector_free(detector);
    return code;
}

td_code td_python_check_hits(td_python_call *call, json_t *result, td_error *error)
{
    (void)result;
    const char *name = NULL;
    TD_TRY(td_python_unpack(call, error, "{s:s}", "detector", &name));
    td_detector *detector = NULL;
    TD_TRY(td_detector_load(name, &detector, error));
    td_labelled_event event;
    const td_code code = td_python_view_event(call, detector, &event, error);
    free(event.particles);
    td_detector_free(detector);
    return code;
}

/* One graph in host memory. */
typedef struct {
    td_feature_settings settings;
    int32_t nodes, edges;
    const float *raw;    /* [nodes][settings.node_count], unscaled */
    const int32_t *ends; /* every source, then every target */
} host_graph;

static td_code read_graph(const td_python_call *call, host_graph *graph, td_error *error)
{
    json_t *node_features = NULL, *edge_features = NULL;
    TD_TRY(td_python_unpack(call, error, "{sososisi}", "node_features", &node_features, "edge_features",
                            &edge_features, "nodes", &graph->nodes, "edges", &graph->edges));
    if (graph->nodes < 0 || graph->edges < 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "the graph has too many nodes or edges");
    TD_TRY(td_features_read(node_features, edge_features, &graph->settings, error));
    const td_tensor *raw = NULL, *ends = NULL;
    TD_TRY(td_python_input(call, "raw", TD_FP32, (int64_t)graph->nodes * graph->settings.node_count, &raw,
                           error));
    TD_TRY(td_python_input(call, "edge_index", TD_INT32, 2 * (int64_t)graph->edges, &ends, error));
    graph->raw = raw->data;
    graph->ends = ends->data;
    for (int64_t at = 0; at < 2 * (int64_t)graph->edges; at++)
        if (graph->ends[at] < 0 || graph->ends[at] >= graph->nodes)
            return td_fail(error, TD_INVALID_ARGUMENT, "an edge has the node %d, but the graph has %d nodes",
                           graph->ends[at], graph->nodes);
    return TD_OK;
}

static td_code give_features(td_python_call *call, json_t *result, const host_graph *graph, td_lane *lane)
{
    const td_feature_settings *settings = &graph->settings;
    const int32_t first_node[] = {0, graph->nodes}, first_edge[] = {0, graph->edges};
    td_graph_batch batch = {1, {first_node, first_edge}};
    batch.node_features = TD_SEND(lane, graph->raw, (int64_t)graph->nodes * settings->node_count);
    const int32_t *ends = TD_SEND(lane, graph->ends, 2 * (int64_t)graph->edges);
    TD_TRY(lane->error.code);
    batch.edges = td_list_edges(lane, ends, ends + graph->edges, graph->nodes, graph->edges);
    float *values[2] = {NULL};
    TD_TRY(td_fetch_features(lane, settings, &batch, values));
    td_python_give_copy(
        call, result,
        (td_tensor){"nodes", TD_FP32, 2, {graph->nodes, settings->node_count}, .data = values[TD_NODES]});
    td_python_give_copy(
        call, result,
        (td_tensor){"edges", TD_FP32, 2, {graph->edges, settings->edge_count}, .data = values[TD_EDGES]});
    return TD_OK;
}

td_code td_python_graph_features(td_python_call *call, json_t *result, td_error *error)
{
    host_graph graph;
    TD_TRY(read_graph(call, &graph, error));
    td_device *device = NULL;
    TD_TRY(td_cpu_open(NULL, 1, &device, error));
    td_lane *lane = NULL;
    td_code code = td_lane_open(device, &lane, error);
    if (code == TD_OK && (code = give_features(call, result, &graph, lane)) != TD_OK)
        *error = lane->error;
    td_lane_close(lane);
    device->ops->close(device);
    return code;
}
