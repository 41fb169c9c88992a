/* Times each kind in process, on any device, with inputs that it makes itself; or counts what it would ask of
 * a GPU. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "src/device/open.h"
#include "src/events/calorimeter.h"
#include "src/events/cells.h"
#include "src/events/read.h"
#include "src/events/simulate.h"
#include "src/events/smeared_tracks.h"
#include "src/files.h"
#include "src/gnn/pipeline.h"
#include "src/kind.h"
#include "src/seeding/seeder.h"
#include "tests/bench/costs.h"
#include "tests/support/counting.h"
#include "tests/support/fitting.h"
#include "tests/support/random_network.h"

enum { MAX_BATCH = 64, MAX_RUNS = 200 };

typedef struct {
    const char *models, *only, *event, *modules;
    td_device *device;
} options;

static double now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec * 1e-6;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_times(const char *label, size_t batch, double *times, int runs)
{
    qsort(times, (size_t)runs, sizeof *times, by_value);
    printf("%-58s %5zu %10.3f %10.3f\n", label, batch, times[0], times[runs / 2]);
    fflush(stdout);
}

/* Runs for about a second, and at least three times, of which the first two also fill and settle the arenas.
 */
static void time_events(const char *label, const served *model, const td_tensor *inputs, size_t input_count,
                        size_t event_count, size_t batch)
{
    if (has_counter(model->lane->device)) {
        print_costs(label, model, inputs, input_count, batch);
        return;
    }
    static td_event events[MAX_BATCH];
    double times[MAX_RUNS];
    int runs = 0;
    for (const double stop = now_ms() + 1000; runs < 3 || (runs < MAX_RUNS && now_ms() < stop); runs++) {
        for (size_t i = 0; i < batch; i++)
            events[i] = (td_event){inputs + (runs + i) % event_count * input_count, input_count};
        const double start = now_ms();
        run_batch(model, events, batch);
        times[runs] = (now_ms() - start) / (double)batch;
        for (size_t i = 0; i < batch; i++) {
            must(events[i].error.code, &events[i].error);
            td_event_release(&events[i]);
        }
    }
    print_times(label, batch, times, runs);
}

static void time_batches(const char *label, const served *model, const td_tensor *inputs, size_t input_count,
                         size_t batch)
{
    time_events(label, model, inputs, input_count, 1, batch);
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

/* A `pileup` of 0 stands for the real event in `--event`. */
static void time_hits(const options *given, const char *name, int pileup, size_t batch)
{
    char label[100];
    const int length =
        snprintf(label, sizeof label, pileup ? "%s, pile-up %d" : "%s, real event", name, pileup);
    if (!strstr(label, given->only) || (!pileup && !given->event[0]))
        return;
    served model = serve_folder(given->models, name, given->device);
    const bool is_gnn = model.model->kind == &td_gnn_tracks_kind;
    const td_detector *detector = is_gnn ? ((const td_gnn *)model.model->state)->detector
                                         : ((const td_seeder *)model.model->state)->detector;
    td_labelled_event event;
    td_error error;
    const td_simulation simulation = {.seed = 2027, .effects = TD_ALL_EFFECTS};
    must(pileup ? td_simulate_event(detector, &simulation, pileup, &event, &error)
                : td_read_hits(given->event, &event, &error),
         &error);
    td_tensor inputs[TD_HIT_TENSORS];
    td_hit_tensors(&event.hits, inputs);
    snprintf(label + length, sizeof label - (size_t)length, ", %lld hits", (long long)event.hits.count);
    time_batches(label, &model, inputs, TD_HIT_TENSORS, batch);
    if (is_gnn && batch == 1)
        time_stages(&model, inputs);
    td_labelled_event_free(&event);
    unserve(&model);
}

/* A default model that takes the cells of the CMS detector. */
static void time_cms(const options *given, const char *name, size_t batch)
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
    time_batches(label, &model, inputs, once.input_count, batch);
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
    time_batches(label, &model, inputs, td_cell_tensors(cells, inputs), 1);
    unserve(&model);
}

/* The cells beside `--event`, on the modules in `--modules`. */
static void time_cells(const options *given)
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

static void time_fit(const options *given, const char *name)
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

static void time_vertices(const options *given, int pileup, size_t batch)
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
    time_batches(label, &model, inputs, TD_COUNT(inputs), batch);
    unserve(&model);
    free(params);
    free(cov);
}

/* Events take turns, so that no cache holds just the part of the geometry that one of them needs. */
static void time_topo_clusters(const options *given, size_t batch)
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
    time_events(label, &model, inputs, 1, EVENTS, batch);
    for (int i = 0; i < EVENTS; i++)
        free((void *)inputs[i].data);
    unserve(&model);
}

static void time_network(const options *given, network_shape shape, int nodes, int edges, size_t batch)
{
    char label[100];
    snprintf(label, sizeof label, "IGNN %s D=%d%s, %d nodes, %d edges", shape.precision, shape.width,
             shape.concat ? " concat" : "", nodes, edges);
    if (!strstr(label, given->only))
        return;
    served model = serve_random_network(shape, given->device);
    random_graph graph = make_graph(1, nodes, edges);
    time_batches(label, &model, graph.tensors, TD_COUNT(graph.tensors), batch);
    free_graph(&graph);
    unserve(&model);
}

static void time_edge_scores(const options *given, int nodes, int edges, size_t batch)
{
    char label[100];
    snprintf(label, sizeof label, "edge_scores, %d nodes, %d edges", nodes, edges);
    if (!strstr(label, given->only))
        return;
    served model = serve_folder(given->models, "edge_scores", given->device);
    random_graph graph = make_graph(1, nodes, edges);
    time_batches(label, &model, graph.tensors, TD_COUNT(graph.tensors), batch);
    free_graph(&graph);
    unserve(&model);
}

static const network_shape atlas_bf16 = {128, 8, "bf16"};

static void count_everything(const options *given)
{
    enum { H100_MULTIPROCESSORS = 132 };
    static const char *const hit_models[] = {"seeds",          "pixel_tracks", "ftf_tracks",
                                             "ftf_tracks_itk", "gnn_tracks",   "gnn_tracks_pruned"};
    attach_counter(given->device, H100_MULTIPROCESSORS);
    print_costs_heading();
    time_hits(given, "seeds_itk", 200, MAX_BATCH);
    time_network(given, atlas_bf16, 336000, 915000, MAX_BATCH);
    time_cms(given, "pixel_tracks_cms", MAX_BATCH);
    time_hits(given, "belle2_trigger", 1, MAX_BATCH);
    for (size_t i = 0; i < TD_COUNT(hit_models); i++)
        time_hits(given, hit_models[i], 200, MAX_BATCH);
    time_edge_scores(given, 12900, 48000, MAX_BATCH);
    time_cms(given, "pixel_hits_cms", MAX_BATCH);
    time_vertices(given, 200, MAX_BATCH);
    time_topo_clusters(given, MAX_BATCH);
}

static void time_everything(const options *given)
{
    static const char *const precisions[] = {"fp32", "bf16", "fp16"};
    const bool is_gpu = !given->device->is_cpu;
    printf("%s (%s)\n%-58s %5s %10s %10s\n", given->device->name, given->device->description, "ms per event",
           "batch", "best", "median");
    time_hits(given, "seeds", 2, MAX_BATCH);
    time_hits(given, "seeds", 200, 1);
    time_hits(given, "seeds_itk", 200, 1);
    time_hits(given, "gnn_tracks", 2, MAX_BATCH);
    time_hits(given, "gnn_tracks", 200, 1);
    time_hits(given, "gnn_tracks", 0, 1);
    time_hits(given, "gnn_tracks_pruned", 200, 1);
    time_hits(given, "gnn_tracks_pruned", 0, 1);
    time_hits(given, "ftf_tracks", 2, MAX_BATCH);
    time_hits(given, "ftf_tracks", 200, 1);
    time_hits(given, "ftf_tracks_itk", 200, 1);
    time_hits(given, "ftf_tracks", 0, 1);
    time_vertices(given, 200, is_gpu ? MAX_BATCH : 1);
    time_topo_clusters(given, is_gpu ? 16 : 1);
    time_hits(given, "pixel_tracks", 2, MAX_BATCH);
    time_hits(given, "pixel_tracks", 200, 1);
    time_hits(given, "pixel_tracks", 0, 1);
    time_cms(given, "pixel_tracks_cms", 1);
    time_cms(given, "pixel_hits_cms", 1);
    time_hits(given, "belle2_trigger", 1, 1);
    time_hits(given, "belle2_trigger", 1, MAX_BATCH);
    time_edge_scores(given, 12900, 48000, 1);
    time_cells(given);
    time_fit(given, "trackml");
    time_fit(given, "itk");
    if (is_gpu) {
        time_hits(given, "seeds", 200, 16);
        time_hits(given, "seeds_itk", 200, 8);
        time_hits(given, "gnn_tracks", 200, 16);
        time_hits(given, "gnn_tracks_pruned", 200, 16);
        time_hits(given, "ftf_tracks", 200, 16);
        time_hits(given, "pixel_tracks", 200, 16);
        time_cms(given, "pixel_tracks_cms", 32);
    }
    for (size_t i = 0; i < TD_COUNT(precisions); i++) {
        const network_shape small = {32, 8, precisions[i], .concat = true}, atlas = {128, 8, precisions[i]};
        time_network(given, small, 130, 480, MAX_BATCH);
        time_network(given, small, 12900, 48000, 1);
        time_network(given, atlas, 33600, 91500, 1);
        if (is_gpu)
            time_network(given, atlas, 336000, 915000, 1);
    }
}

static int write_ignn(const char *folder, const char *nodes, const char *edges)
{
    if (mkdir(folder, 0777) != 0) {
        perror(folder);
        return 1;
    }
    write_random_network(atlas_bf16, TD_MAX(strtol(nodes, NULL, 10), 1), TD_MAX(strtol(edges, NULL, 10), 0),
                         folder);
    return 0;
}

int main(int argc, char **argv)
{
    options given = {TD_DEFAULT_MODELS, "", "", ""};
    const char *device = "auto", *threads = "1", *ignn = NULL, *nodes = "336000", *edges = "915000";
    int counts = false;
    const struct option known[] = {{"device", 1},
                                   {"threads", 1},
                                   {"models", 1},
                                   {"only", 1},
                                   {"event", 1},
                                   {"modules", 1},
                                   {"write-ignn", 1},
                                   {"nodes", 1},
                                   {"edges", 1},
                                   {"costs", 0, &counts, true},
                                   {0}};
    const char **values[] = {&device,        &threads, &given.models, &given.only, &given.event,
                             &given.modules, &ignn,    &nodes,        &edges};
    for (int option, index = 0; (option = getopt_long(argc, argv, "", known, &index)) != -1;) {
        if (option == '?') {
            fputs("usage: trackd-bench [--device DEVICE | --costs] [--threads N] [--models DIR]\n"
                  "                    [--only PART_OF_LABEL] [--event HITS] [--modules TABLE]\n"
                  "       trackd-bench --write-ignn NEW_FOLDER [--nodes N] [--edges N]\n",
                  stderr);
            return 2;
        }
        if (known[index].has_arg)
            *values[index] = optarg;
    }
    if (ignn)
        return write_ignn(ignn, nodes, edges);
    td_devices devices;
    td_error error;
    must(td_devices_open(counts ? "cpu" : device, (int)strtol(threads, NULL, 10), &devices, &error), &error);
    given.device = devices.devices[0];
    (counts ? count_everything : time_everything)(&given);
    td_devices_close(&devices);
    return 0;
}
