/* Times each kind in process, on any device, with inputs that it makes itself; or finds its slowest kernels,
 * or its throughput; or counts what it would ask of a GPU. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/command_line.h"
#include "src/device/open.h"
#include "tests/bench/cases.h"
#include "tests/bench/costs.h"
#include "tests/bench/throughput.h"
#include "tests/bench/timing.h"
#include "tests/support/counting.h"

static const network_shape atlas_bf16 = {128, 8, "bf16"};

static void run_each_kind(const options *given)
{
    static const char *const hit_models[] = {"seeds",          "pixel_tracks", "ftf_tracks",
                                             "ftf_tracks_itk", "gnn_tracks",   "gnn_tracks_pruned"};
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
    time_clue_clusters(given, MAX_BATCH);
}

static void count_everything(const options *given)
{
    enum { H100_MULTIPROCESSORS = 132 };
    attach_counter(given->device, H100_MULTIPROCESSORS);
    print_costs_heading();
    run_each_kind(given);
}

static void profile_everything(const options *given)
{
    attach_profiler(given->device);
    printf("%s (%s)\n", given->device->name, given->device->description);
    run_each_kind(given);
}

static void load_everything(const options *given)
{
    printf("%s (%s), %d lanes\n%-58s %5s %10s %10s\n", given->device->name, given->device->description,
           given->lanes, "work", "batch", "ms/event", "events/s");
    run_each_kind(given);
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
    time_hits(given, "all_tracks", 200, 1);
    time_hits(given, "displaced_tracks", 200, 1);
    time_vertices(given, 200, is_gpu ? MAX_BATCH : 1);
    time_topo_clusters(given, is_gpu ? 16 : 1);
    time_clue_clusters(given, is_gpu ? 16 : 1);
    time_clue_million(given);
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
        time_hits(given, "all_tracks", 200, 16);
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

typedef struct {
    options cases;
    const char *device, *ignn_folder;
    int threads;
    int64_t nodes, edges;
    bool counts, profiles;
} command_line;

enum {
    DEVICE = 256,
    THREADS,
    MODELS,
    ONLY,
    EVENT,
    MODULES,
    POINTS,
    PROFILE,
    COSTS,
    LANES,
    WRITE_IGNN,
    NODES,
    EDGES
};

static const struct argp_option option_table[] = {
    {"device", DEVICE, "DEVICE", 0, "auto (default), cpu, cuda or cuda:N"},
    {"threads", THREADS, "N", 0, "CPU compute threads (default 1; 0: one for each CPU)"},
    {"models", MODELS, "DIR", 0, "the default models"},
    {"only", ONLY, "TEXT", 0, "run only the cases whose label has this in it"},
    {"event", EVENT, "HITS", 0, "a real TrackML event, to run as well"},
    {"modules", MODULES, "TABLE", 0, "TrackML's table of modules"},
    {"points", POINTS, "FILE", 0, "the layer of points that CLUE's authors use"},
    {"profile", PROFILE, NULL, 0, "list the slowest kernels"},
    {"costs", COSTS, NULL, 0, "count what each case would ask of a GPU"},
    {"lanes", LANES, "N", 0, "find the throughput of N lanes that all run full batches"},
    {"write-ignn", WRITE_IGNN, "NEW_FOLDER", 0, "only write a random network and a graph for it"},
    {"nodes", NODES, "N", 0, "that graph's nodes (default 336000)"},
    {"edges", EDGES, "N", 0, "that graph's edges (default 915000)"},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    command_line *given = state->input;
    if (key == DEVICE)
        given->device = text;
    else if (key == THREADS)
        given->threads = (int)td_option_integer(state, "--threads", text, 0, 1024);
    else if (key == MODELS)
        given->cases.models = text;
    else if (key == ONLY)
        given->cases.only = text;
    else if (key == EVENT)
        given->cases.event = text;
    else if (key == MODULES)
        given->cases.modules = text;
    else if (key == POINTS)
        given->cases.points = text;
    else if (key == PROFILE)
        given->profiles = true;
    else if (key == COSTS)
        given->counts = true;
    else if (key == LANES)
        given->cases.lanes = (int)td_option_integer(state, "--lanes", text, 1, MAX_LANES);
    else if (key == WRITE_IGNN)
        given->ignn_folder = text;
    else if (key == NODES)
        given->nodes = td_option_integer(state, "--nodes", text, 1, INT32_MAX);
    else if (key == EDGES)
        given->edges = td_option_integer(state, "--edges", text, 0, INT32_MAX);
    else if (key == ARGP_KEY_END && given->counts + given->profiles + (given->cases.lanes > 0) > 1)
        td_usage_error(state, "give only one of --costs, --profile and --lanes");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static int write_ignn(const command_line *given)
{
    if (mkdir(given->ignn_folder, 0777) != 0) {
        perror(given->ignn_folder);
        return 1;
    }
    write_random_network(atlas_bf16, given->nodes, given->edges, given->ignn_folder);
    return 0;
}

int main(int argc, char **argv)
{
    command_line given = {
        {TD_DEFAULT_MODELS, "", "", "", ""}, "auto", .threads = 1, .nodes = 336000, .edges = 915000};
    td_command_line_parse(&(struct argp){option_table, parse_option}, argc, argv, 0, &given);
    if (given.ignn_folder)
        return write_ignn(&given);
    td_devices devices;
    td_error error;
    must(td_devices_open(given.counts ? "cpu" : given.device, given.threads, &devices, &error), &error);
    given.cases.device = devices.devices[0];
    if (given.counts)
        count_everything(&given.cases);
    else if (given.profiles)
        profile_everything(&given.cases);
    else if (given.cases.lanes > 0)
        load_everything(&given.cases);
    else
        time_everything(&given.cases);
    td_devices_close(&devices);
    return 0;
}
