#include "src/tracks/walk.h"

#include <math.h>

#include "src/core/settings.h"
#include "src/device/cpu.h"
#include "src/graphs/components.h"
#include "src/hits/columns.h"

/* One thread walks each component. Past this size, in nodes and ends of edges, a GPU's thread would take
 * longer than the host does for the whole batch. Past a few million it would take so long that the GPU would
 * seem to have hung. */
enum { LARGEST_GPU_COMPONENT = 1 << 15 };

td_code td_walk_cuts_read(json_t *settings, td_walk_cuts *cuts, td_error *error)
{
    static const char *const methods[] = {"best_first", "longest_in_order", "components", NULL};
    /* Scores run from 0 to 1. The cuts on them are low, since a lost edge breaks a track, while the walk and
     * the fit can still reject a false one. */
    *cuts = (td_walk_cuts){.method = TD_BEST_FIRST,
                           .component_cut = 0.1F,
                           .min_score = 0.1F,
                           .branch_score = 0.6F,
                           .min_hits = 3,
                           .overlap = {0.08F, 0.03F}};
    const td_setting fields[] = {
        {"method", TD_SETTING_CHOICE, &cuts->method, .choices = methods},
        {"component_cut", TD_SETTING_FLOAT, &cuts->component_cut, 0, 1},
        {"min_score", TD_SETTING_FLOAT, &cuts->min_score, 0, 1},
        {"branch_score", TD_SETTING_FLOAT, &cuts->branch_score, 0, 1},
        {"min_hits", TD_SETTING_INT, &cuts->min_hits, 1, 1000},
        {"min_weight", TD_SETTING_FLOAT, &cuts->min_weight, 0, 1000},
        {"sparse_hits", TD_SETTING_INT, &cuts->sparse_hits, 0, INT32_MAX},
        {"overlap_reach", TD_SETTING_FLOAT, cuts->overlap, 0, 1000, .count = 2},
        {"strip_sigmas", TD_SETTING_FLOAT, &cuts->strip_sigmas, 0, 100},
    };
    return td_settings_read(settings, fields, TD_COUNT(fields), error);
}

static void walk_components(td_lane *lane, td_walk_args *args, int32_t nodes, int32_t edges)
{
    const td_component_args kept = {args->graph.source, args->graph.target, args->scores,
                                    args->cuts.component_cut};
    int32_t *offsets = NULL, *members = NULL;
    args->member_offsets = TD_SCRATCH(lane, offsets, nodes + 1);
    args->members = TD_SCRATCH(lane, members, nodes);
    lane->device->ops->group(lane, td_find_components(lane, kept, nodes, edges), nodes, nodes, offsets,
                             members);

    int32_t **columns[] = {&args->starts, &args->stack, &args->found, &args->track_offsets,
                           &args->track_hits};
    for (size_t i = 0; i < TD_COUNT(columns); i++)
        TD_SCRATCH(lane, *columns[i], nodes + 1);
    TD_SCRATCH(lane, args->walkers, nodes);
    TD_FILLED(lane, args->track_places, 0, nodes + 1);
    TD_FILLED(lane, args->hit_places, 0, nodes + 1);
    td_launch(lane, TD_KERNEL_walk_component, args, nodes);
    lane->device->ops->scan(lane, args->track_places, nodes + 1);
    lane->device->ops->scan(lane, args->hit_places, nodes + 1);
    td_launch(lane, TD_KERNEL_write_candidate, args, nodes + 1);
}

/* Walks the batch on this lane, and waits for each event's tally in `tallies`, which is host memory. */
static td_code walk_and_tally(td_lane *lane, td_walk_args *args, const td_hit_graph *graph,
                              td_walk_tally *tallies)
{
    const int32_t count = args->hits.event_count, edges = graph->first_edge[count];
    args->first_node = TD_SEND(lane, graph->first_node, count + 1);
    args->largest_component = lane->device->is_cpu ? 0 : LARGEST_GPU_COMPONENT;
    TD_FILLED(lane, args->tallies, 0, count + 1);
    walk_components(lane, args, graph->first_node[count], edges);
    td_launch(lane, TD_KERNEL_tally_candidates, args, count + 1);
    td_launch(lane, TD_KERNEL_flag_overflow, args, edges);
    lane->device->ops->download(lane, tallies, args->tallies, sizeof *tallies * (count + 1));
    return lane->device->ops->wait(lane);
}

static void *fetch(td_lane *lane, const void *device, size_t bytes)
{
    void *host = lane->device->ops->host_scratch(lane, bytes);
    lane->device->ops->download(lane, host, device, bytes);
    return host;
}

#define FETCH(lane, pointer, count) ((pointer) = fetch(lane, pointer, (size_t)(count) * sizeof *(pointer)))

/* Points the walk's inputs at copies on the host. */
static td_code fetch_inputs(td_lane *lane, td_walk_args *args, int32_t nodes, int32_t edges)
{
    td_hit_batch *hits = &args->hits;
    FETCH(lane, hits->events, hits->event_count + 1);
    FETCH(lane, hits->x, hits->hit_count);
    FETCH(lane, hits->y, hits->hit_count);
    FETCH(lane, hits->z, hits->hit_count);
    FETCH(lane, hits->volume_id, hits->hit_count);
    FETCH(lane, hits->layer_id, hits->hit_count);
    if (args->strip_count > 0)
        FETCH(lane, args->strips, args->strip_count);
    FETCH(lane, args->node_rows, nodes);
    FETCH(lane, args->scores, edges);
    FETCH(lane, args->graph.source, edges);
    FETCH(lane, args->graph.target, edges);
    for (td_side side = TD_INCOMING; side <= TD_OUTGOING; side++) {
        FETCH(lane, args->graph.offsets[side], nodes + 1);
        FETCH(lane, args->graph.edges[side], edges);
    }
    return lane->device->ops->wait(lane);
}

/* Walks a GPU's batch again on the CPU, with the same kernels, because a component was too large. It uploads
 * the tracks to where the GPU would have put them. */
static td_code walk_on_host(td_lane *lane, const td_walk_args *on_gpu, const td_hit_graph *graph,
                            td_walk_tally *tallies)
{
    td_walk_args args = *on_gpu;
    const int32_t count = args.hits.event_count;
    TD_TRY(fetch_inputs(lane, &args, graph->first_node[count], graph->first_edge[count]));
    td_device *cpu = NULL;
    TD_TRY(td_cpu_open(NULL, 1, &cpu, &lane->error));
    td_lane *host = NULL;
    if (td_lane_open(cpu, &host, &lane->error) == TD_OK &&
        walk_and_tally(host, &args, graph, tallies) != TD_OK) {
        lane->error = host->error;
        lane->shortage = host->shortage;
    } else if (host) {
        const size_t tracks = (size_t)tallies[count].tracks, hits = (size_t)args.track_offsets[tracks];
        lane->device->ops->upload(lane, on_gpu->track_offsets, args.track_offsets,
                                  (tracks + 1) * sizeof(int32_t));
        lane->device->ops->upload(lane, on_gpu->track_hits, args.track_hits, hits * sizeof(int32_t));
    }
    td_lane_close(host);
    cpu->ops->close(cpu);
    return lane->error.code;
}

static bool has_sparse_event(const td_walk_cuts *cuts, td_event *const *events, int32_t count)
{
    for (int32_t i = 0; cuts->sparse_hits > 0 && i < count; i++)
        if (td_hit_count(events[i]) < cuts->sparse_hits)
            return true;
    return false;
}

static void send_strips(td_lane *lane, const td_detector *detector, td_walk_args *args)
{
    td_strip_layer *strips = NULL;
    if (!TD_HOST_SCRATCH(lane, strips, detector->layer_count))
        return;
    const float sigmas = (float)M_SQRT2 * args->cuts.strip_sigmas; /* since both hits have the error */
    for (const td_detector_layer *layer = detector->layers; layer < detector->layers + detector->layer_count;
         layer++)
        if (!layer->is_pixel)
            strips[args->strip_count++] = (td_strip_layer){layer->volume_id, layer->layer_id,
                                                           layer->is_barrel, sigmas * layer->resolution[1]};
    args->strips = TD_SEND(lane, strips, args->strip_count);
}

td_code td_walk_graph(const td_walk_cuts *cuts, const td_detector *detector, td_lane *lane,
                      td_event *const *events, const td_hit_batch *hits, const td_hit_graph *graph,
                      const float *scores, td_candidates *candidates)
{
    const int32_t count = hits->event_count, edges = graph->first_edge[count];
    td_walk_args args = {*cuts, graph->edges, scores, *hits, graph->node_rows};
    if (cuts->strip_sigmas > 0)
        send_strips(lane, detector, &args);
    if (has_sparse_event(cuts, events, count)) {
        TD_SCRATCH(lane, args.raised_scores, edges);
        td_launch(lane, TD_KERNEL_raise_lone_edge, &args, edges);
        args.scores = args.raised_scores;
    }
    td_walk_tally *tallies = NULL;
    int32_t *first_track = NULL;
    TD_HOST_SCRATCH(lane, first_track, count + 1);
    TD_HOST_SCRATCH(lane, tallies, count + 1);
    TD_TRY(walk_and_tally(lane, &args, graph, tallies));
    if (tallies->met_giant)
        TD_TRY(walk_on_host(lane, &args, graph, tallies));
    for (int32_t i = 0; i <= count; i++) {
        first_track[i] = tallies[i].tracks;
        if (tallies[i].has_overflowed)
            td_error_set(
                &events[i]->error, TD_INVALID_ARGUMENT,
                "the network overflowed: the hits' features are too large for it, or for its precision");
    }
    *candidates = (td_candidates){args.track_offsets, args.track_hits, graph->first_node[count], first_track};
    return TD_OK;
}
