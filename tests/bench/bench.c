/* Times each kind in process, on any device, with inputs that it makes itself; or finds its slowest kernels;
 * or counts what it would ask of a GPU. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "src/device/open.h"
#include "tests/bench/cases.h"
#include "tests/bench/costs.h"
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
    int counts = false, profiles = false;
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
                                   {"profile", 0, &profiles, true},
                                   {0}};
    const char **values[] = {&device,        &threads, &given.models, &given.only, &given.event,
                             &given.modules, &ignn,    &nodes,        &edges};
    for (int option, index = 0; (option = getopt_long(argc, argv, "", known, &index)) != -1;) {
        if (option == '?' || (counts && profiles)) {
            fputs(
                "usage: trackd-bench [[--device DEVICE] [--profile] | --costs] [--threads N] [--models DIR]\n"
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
    (counts ? count_everything : profiles ? profile_everything : time_everything)(&given);
    td_devices_close(&devices);
    return 0;
}
