#include "tests/bench/cases.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/datasets/cells.h"
#include "src/datasets/read.h"
#include "src/detector/file.h"
#include "src/gnn/pipeline.h"
#include "src/io/files.h"
#include "src/kinds/list.h"
#include "src/simulation/calorimeter.h"
#include "src/simulation/digitise.h"
#include "src/simulation/points.h"
#include "src/simulation/simulate.h"
#include "src/simulation/smeared_tracks.h"
#include "tests/bench/costs.h"
#include "tests/bench/slowest.h"
#include "tests/bench/throughput.h"
#include "tests/bench/timing.h"
#include "tests/support/counting.h"
#include "tests/support/fitting.h"

/* Counts, profiles or times batches, as the command line asked. Only plain timing goes beyond the first of
 * the `event_count` events. */
static void measure_in_turn(const options *given, const char *label, const served *model,
                            const td_tensor *inputs, size_t input_count, size_t event_count, size_t batch)
{
    if (has_counter(given->device))
        print_costs(label, model, inputs, input_count, batch);
    else if (has_profiler(given->device))
        print_slowest(label, model, inputs, input_count, batch);
    else if (given->lanes > 0)
        print_throughput(label, model, inputs, input_count, batch, given->lanes);
    else
        time_events(label, model, inputs, input_count, event_count, batch);
}

static void measure(const options *given, const char *label, const served *model, const td_tensor *inputs,
                    size_t input_count, size_t batch)
{
    measure_in_turn(given, label, model, inputs, input_count, 1, batch);
}

/* Each stage's share of the time, waiting for the device after each. */
static void time_stages(const served *model, const td_tensor *inputs)
{
    enum { RUNS = 7 };
    const td_gnn *gnn = model->model->state;
    td_lane *lane = model->lane;
    td_placed_gnn placed = {0};
    td_error error;
    must(td_gnn_place(gnn, lane->device, &placed, &error), &error);
    double times[TD_GNN_STAGES][RUNS], total = 0;
    for (int run = 0; run < RUNS; run++) {
        td_event event = {inputs, TD_HIT_TENSORS}, *events = &event;
        must(td_model_check(model->model, &event), &event.error);
        td_gnn_pass pass = {gnn, &placed, lane, &events, 1};
        for (int stage = 0; stage < TD_GNN_STAGES; stage++) {
            const double start = now_ms();
            must(td_gnn_stages[stage].run(&pass), &lane->error);
            must(lane->device->ops->wait(lane), &lane->error);
            total += times[stage][run] = now_ms() - start;
        }
        lane->device->ops->reset(lane);
        td_event_release(&event);
    }
    for (int stage = 0; stage < TD_GNN_STAGES; stage++) {
        double sum = 0;
        for (int run = 0; run < RUNS; run++)
            sum += times[stage][run];
        char label[100];
        snprintf(label, sizeof label, "  %-10s%5.1f%%", td_gnn_stages[stage].name, 100 * sum / total);
        print_times(label, 1, times[stage], RUNS);
    }
    td_gnn_evict(gnn, lane->device, &placed);
}

void time_hits(const options *given, const char *name, int pileup, size_t batch)
{
    char label[100];
    const int length =
        snprintf(label, sizeof label, pileup ? "%s, pile-up %d" : "%s, real event", name, pileup);
    if (!strstr(label, given->only) || (!pileup && !given->event[0]))
        return;
    served model = serve_folder(given->models, name, given->device);
    const bool is_gnn = model.model->kind == &td_gnn_tracks_kind;
    const td_detector *detector = model.model->detector;
    td_labelled_event event;
    td_error error;
    const td_simulation simulation = {.seed = 2027, .effects = TD_ALL_EFFECTS};
    must(pileup ? td_simulate_event(detector, &simulation, pileup, &event, &error)
                : td_read_hits(given->event, &event, &error),
         &error);
    td_tensor inputs[TD_HIT_TENSORS];
    td_hit_tensors(&event.hits, inputs);
    snprintf(label + length, sizeof label - (size_t)length, ", %lld hits", (long long)event.hits.count);
    measure(given, label, &model, inputs, TD_HIT_TENSORS, batch);
    if (is_gnn && batch == 1)
        time_stages(&model, inputs);
    td_labelled_event_free(&event);
    unserve(&model);
}

void time_cms(const options *given, const char *name, size_t batch)
{
    enum { PILEUP = 50 };
    char label[100], path[PATH_MAX];
    const int length = snprintf(label, sizeof label, "%s, pile-up %d", name, PILEUP);
    if (!strstr(label, given->only))
        return;
    snprintf(path, sizeof path, "%s/../detectors/cms.json", given->models);
    td_detector *detector = NULL;
    td_cells cells;
    td_error error;
    must(td_detector_load(path, &detector, &error), &error);
    must(
        td_simulate_cells(detector, (td_simulation){2027, .effects = TD_ALL_EFFECTS}, PILEUP, &cells, &error),
        &error);
    served model = serve_folder(given->models, name, given->device);
    td_tensor inputs[TD_CELL_TENSORS];
    td_event once = run_one(&model, inputs, td_cell_tensors(&cells, inputs));
    snprintf(label + length, sizeof label - (size_t)length, ", %lld cells, %lld hits", (long long)cells.count,
             (long long)td_tensor_find(once.outputs, once.output_count, "x")->shape[0]);
    measure(given, label, &model, inputs, once.input_count, batch);
    td_event_release(&once);
    unserve(&model);
    td_cells_free(&cells);
    td_detector_free(detector);
}

static void time_cells_of(const options *given, const char *what, const char *table, size_t table_bytes,
                          const td_cells *cells)
{
    char path[PATH_MAX], detector[PATH_MAX], label[100];
    snprintf(path, sizeof path, "%s/../detectors/trackml.json", given->models);
    json_t *settings = json_pack("{si ss ss ss}", "format", 1, "kind", "pixel_hits", "detector",
                                 realpath(path, detector), "modules", "weights");
    served model = serve_settings(settings, table, table_bytes, given->device);
    td_tensor inputs[TD_CELL_TENSORS];
    snprintf(label, sizeof label, "pixel_hits, %s, %lld cells", what, (long long)cells->count);
    measure(given, label, &model, inputs, td_cell_tensors(cells, inputs), 1);
    unserve(&model);
}

void time_cells(const options *given)
{
    char path[PATH_MAX], *table = NULL;
    if (!strstr("pixel_hits", given->only) || !given->modules[0] ||
        !td_path_beside(given->event, "hits", "cells", path))
        return;
    size_t bytes = 0;
    td_cells cells;
    td_error error;
    must(td_file_read(given->modules, &table, &bytes, &error), &error);
    must(td_read_cells(path, &cells, &error), &error);
    time_cells_of(given, "given event", table, bytes, &cells);
    td_cells_free(&cells);
    free(table);
}

void time_fit(const options *given, const char *name)
{
    char label[100];
    const int length = snprintf(label, sizeof label, "fit of the targets, %s", name);
    if (!strstr(label, given->only))
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/../detectors/%s.json", given->models, name);
    td_detector *detector = NULL;
    td_labelled_event event;
    td_lane *lane = NULL;
    td_error error;
    must(td_detector_load(path, &detector, &error), &error);
    must(td_simulate_event(detector, &(td_simulation){2027, .effects = TD_ALL_EFFECTS}, 200, &event, &error),
         &error);
    must(td_lane_open(given->device, &lane, &error), &error);
    fit_case own = true_candidates(&event);
    double times[MAX_RUNS];
    for (int run = 0; run < MAX_RUNS; run++) {
        const double start = now_ms();
        fit_batch(lane, detector, "{}", &own, 1);
        times[run] = now_ms() - start;
    }
    snprintf(label + length, sizeof label - (size_t)length, ", %d tracks, %d hits", own.count,
             own.offsets[own.count]);
    print_times(label, 1, times, MAX_RUNS);
    free_fit_case(&own);
    td_lane_close(lane);
    td_labelled_event_free(&event);
    td_detector_free(detector);
}

void time_vertices(const options *given, int pileup, size_t batch)
{
    const int64_t count = (int64_t)pileup * TD_TRACKS_PER_COLLISION;
    char label[100];
    snprintf(label, sizeof label, "vertices, pile-up %d, %lld tracks", pileup, (long long)count);
    if (!strstr(label, given->only))
        return;
    float *params = must_allocate((size_t)count, sizeof(float[TD_PARAMETERS]));
    float *cov = must_allocate((size_t)count, sizeof(float[TD_COVARIANCES]));
    td_smear_tracks(&(td_random){2027}, pileup, params, cov);
    const td_tensor inputs[] = {{"track_params", TD_FP32, 2, {count, TD_PARAMETERS}, params},
                                {"track_cov", TD_FP32, 2, {count, TD_COVARIANCES}, cov}};
    served model = serve_folder(given->models, "vertices", given->device);
    measure(given, label, &model, inputs, TD_COUNT(inputs), batch);
    unserve(&model);
    free(params);
    free(cov);
}

void time_topo_clusters(const options *given, size_t batch)
{
    enum { EVENTS = 16 };
    char path[PATH_MAX], label[100];
    if (!strstr("topo_clusters", given->only))
        return;
    snprintf(path, sizeof path, "%s/../calorimeters/atlas.json", given->models);
    td_calorimeter calorimeter;
    td_error error;
    must(td_calorimeter_load(path, &calorimeter, &error), &error);
    served model = serve_folder(given->models, "topo_clusters", given->device);
    td_tensor inputs[EVENTS];
    int64_t clusters = 0;
    for (int i = 0; i < EVENTS; i++) {
        float *energy = must_allocate((size_t)calorimeter.cell_count, sizeof *energy);
        td_simulate_showers(&calorimeter, &(td_simulation){2027, (uint64_t)i, TD_ALL_EFFECTS}, 200, energy);
        inputs[i] = (td_tensor){"energy", TD_FP32, 1, {calorimeter.cell_count}, energy};
        td_event answer = run_one(&model, &inputs[i], 1);
        clusters += answer.outputs[1].shape[0];
        td_event_release(&answer);
    }
    snprintf(label, sizeof label, "topo_clusters, %d cells, %lld clusters", calorimeter.cell_count,
             (long long)clusters / EVENTS);
    measure_in_turn(given, label, &model, inputs, 1, EVENTS, batch);
    for (int i = 0; i < EVENTS; i++)
        free((void *)inputs[i].data);
    unserve(&model);
}

void time_clue_clusters(const options *given, size_t batch)
{
    if (!strstr("clue_clusters", given->only))
        return;
    td_tensor inputs[TD_POINT_TENSORS];
    void *block = td_simulate_points(&(td_simulation){2027, 0, TD_ALL_EFFECTS}, 200, inputs);
    if (!block)
        abort();
    char label[100];
    snprintf(label, sizeof label, "clue_clusters, pile-up 200, %lld points", (long long)inputs[0].shape[0]);
    served model = serve_folder(given->models, "clue_clusters", given->device);
    measure(given, label, &model, inputs, TD_POINT_TENSORS, batch);
    unserve(&model);
    free(block);
}

void time_clue_million(const options *given)
{
    enum { LAYERS = 100 };
    static const char label[] = "clue_clusters, its authors' million points";
    if (!strstr(label, given->only) || !given->points[0])
        return;
    td_table table = {{{"x", TD_FP32}, {"y", TD_FP32}, {"weight", TD_FP32}, {"layer", TD_INT32}}};
    td_error error;
    must(td_table_read(given->points, &table, &error), &error);
    const int64_t rows = table.rows, count = LAYERS * rows;
    int32_t *values = must_allocate((size_t)count, sizeof(int32_t[TD_POINT_TENSORS]));
    td_tensor inputs[TD_POINT_TENSORS];
    for (int slot = 0; slot < TD_POINT_TENSORS; slot++) {
        const td_column *column = &table.columns[slot];
        inputs[slot] = (td_tensor){column->name, column->dtype, 1, {count}, values + slot * count};
        for (int layer = 0; layer < LAYERS; layer++)
            memcpy(values + slot * count + layer * rows, column->data, (size_t)rows * sizeof *values);
    }
    for (int64_t row = 0; row < count; row++)
        values[TD_POINT_LAYER * count + row] = (int32_t)(row / rows);
    served model = serve_settings(json_pack("{si ss si si si si}", "format", 1, "kind", "clue_clusters",
                                            "density_radius", 3, "seed_density", 8, "seed_distance", 5,
                                            "outlier_distance", 5),
                                  NULL, 0, given->device);
    measure(given, label, &model, inputs, TD_POINT_TENSORS, 1);
    unserve(&model);
    free(values);
    td_table_release(&table);
}

void time_network(const options *given, network_shape shape, int nodes, int edges, size_t batch)
{
    char label[100];
    snprintf(label, sizeof label, "IGNN %s D=%d%s, %d nodes, %d edges", shape.precision, shape.width,
             shape.concat ? " concat" : "", nodes, edges);
    if (!strstr(label, given->only))
        return;
    served model = serve_random_network(shape, given->device);
    random_graph graph = make_graph(1, nodes, edges);
    measure(given, label, &model, graph.tensors, TD_COUNT(graph.tensors), batch);
    free_graph(&graph);
    unserve(&model);
}

void time_edge_scores(const options *given, int nodes, int edges, size_t batch)
{
    char label[100];
    snprintf(label, sizeof label, "edge_scores, %d nodes, %d edges", nodes, edges);
    if (!strstr(label, given->only))
        return;
    served model = serve_folder(given->models, "edge_scores", given->device);
    random_graph graph = make_graph(1, nodes, edges);
    measure(given, label, &model, graph.tensors, TD_COUNT(graph.tensors), batch);
    free_graph(&graph);
    unserve(&model);
}
