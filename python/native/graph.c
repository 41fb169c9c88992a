/* The call that builds and labels an event's graph, as `trackctl graph` does. */
#include <math.h>
#include <stdlib.h>

#include "common/array.h"
#include "python/native/labelled.h"
#include "src/analysis/scoring/segments.h"
#include "src/analysis/scoring/selection.h"
#include "src/device/cpu.h"
#include "src/gnn/export.h"
#include "src/kinds/list.h"

/* All that the call must free. */
typedef struct {
    td_model *model;
    td_labelled_event event;
    td_selection selection;
    td_segments segments;
    td_device *device;
    td_lane *lane;
    td_gnn_exporter exporter;
} graph_work;

static void give_graph(td_python_call *call, json_t *result, const graph_work *work,
                       const td_exported_graph *graph)
{
    const td_feature_settings *features = &graph->gnn->network.features;
    const int64_t hits = work->event.hits.count, edges = graph->edge_count;
    uint8_t *labels = td_new_array(edges, sizeof *labels);
    if (labels)
        td_label_edges(&work->segments, graph->edge_index, edges, labels);
    td_python_give(call, result, (td_tensor){"edge_labels", TD_UINT8, 1, {edges}, labels});
    td_python_give_copy(call, result, (td_tensor){"edge_index", TD_INT32, 2, {2, edges}, graph->edge_index});
    td_python_give_copy(
        call, result,
        (td_tensor){"hit_features", TD_FP32, 2, {hits, features->node_count}, graph->hit_features});
    td_python_give_copy(
        call, result,
        (td_tensor){"edge_features", TD_FP32, 2, {edges, features->edge_count}, graph->edge_features});
}

static td_code build_graph(td_python_call *call, json_t *result, graph_work *work, td_error *error)
{
    td_tensor inputs[TD_HIT_TENSORS + 1];
    td_hit_tensors(&work->event.hits, inputs);
    inputs[TD_HIT_TENSORS] = (td_tensor){"beam_spot", TD_FP32, 1, {3}, work->event.beam_spot};
    int threads = 0;
    TD_TRY(td_python_unpack(call, error, "{s:i}", "threads", &threads));
    TD_TRY(td_cpu_open(NULL, threads, &work->device, error));
    TD_TRY(td_lane_open(work->device, &work->lane, error));
    work->exporter = (td_gnn_exporter){work->model, work->lane};
    td_event event = {inputs, TD_COUNT(inputs)};
    td_exported_graph graph;
    if (td_model_check(work->model, &event) != TD_OK ||
        td_gnn_export(&work->exporter, &event, &graph) != TD_OK) {
        *error = event.error;
        return error->code;
    }
    give_graph(call, result, work, &graph);
    return TD_OK;
}

static td_code label_graph(td_python_call *call, json_t *result, graph_work *work, td_error *error)
{
    TD_TRY(td_python_load_folder(call, &work->model, error));
    if (work->model->kind != &td_gnn_tracks_kind || work->model->cells)
        return td_fail(error, TD_INVALID_ARGUMENT, "only a gnn_tracks model that takes hits builds graphs");
    const td_tensor *truth = NULL;
    TD_TRY(td_python_input(call, "particle_id", TD_UINT64, -1, &truth, error));
    TD_TRY(td_python_view_event(call, ((const td_gnn *)work->model->state)->detector, &work->event, error));
    work->selection = td_selection_blank();
    TD_TRY(td_python_unpack(call, error, "{s:F, s:F}", "min_pt", &work->selection.pt[0], "max_eta",
                            &work->selection.eta[1]));
    work->selection.pt[1] = INFINITY;
    work->selection.eta[0] = 0;
    TD_TRY(td_selection_complete(&work->selection, error));
    TD_TRY(td_select_targets(&work->selection, &work->event, error));
    TD_TRY(td_segments_find(&work->event, &work->segments, error));
    const int64_t count = work->segments.count;
    int32_t *rows = td_new_array(2 * count, sizeof *rows);
    if (rows)
        td_segments_list(&work->segments, rows);
    td_python_give(call, result, (td_tensor){"segments", TD_INT32, 2, {2, count}, rows});
    return build_graph(call, result, work, error);
}

td_code td_python_labelled_graph(td_python_call *call, json_t *result, td_error *error)
{
    graph_work work = {0};
    const td_code code = label_graph(call, result, &work, error);
    td_gnn_exporter_release(&work.exporter);
    td_lane_close(work.lane);
    if (work.device)
        work.device->ops->close(work.device);
    td_segments_free(&work.segments);
    free(work.event.particles);
    td_model_free(work.model);
    return code;
}
