#include "src/tracks/walk.h"

#include "src/graphs/components.h"
#include "src/hits.h"
#include "src/settings.h"

td_code td_walk_cuts_read(json_t *settings, td_walk_cuts *cuts, td_error *error)
{
    static const char *const methods[] = {"best_first", "longest_in_order", "components", NULL};
    *cuts = (td_walk_cuts){TD_BEST_FIRST, 0.1F, 0.1F, 0.6F, 3, 0, {0.08F, 0.03F}};
    const td_setting fields[] = {
        {"method", TD_SETTING_CHOICE, &cuts->method, .choices = methods},
        {"component_cut", TD_SETTING_FLOAT, &cuts->component_cut, 0, 1},
        {"min_score", TD_SETTING_FLOAT, &cuts->min_score, 0, 1},
        {"branch_score", TD_SETTING_FLOAT, &cuts->branch_score, 0, 1},
        {"min_hits", TD_SETTING_INT, &cuts->min_hits, 1, 1000},
        {"min_weight", TD_SETTING_FLOAT, &cuts->min_weight, 0, 1000},
        {"sparse_hits", TD_SETTING_INT, &cuts->sparse_hits, 0, INT32_MAX},
        {"overlap_reach", TD_SETTING_FLOAT, cuts->overlap, 0, 1000, .count = 2},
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

static bool has_sparse_event(const td_walk_cuts *cuts, td_event *const *events, int32_t count)
{
    for (int32_t i = 0; cuts->sparse_hits > 0 && i < count; i++)
        if (td_hit_count(events[i]) < cuts->sparse_hits)
            return true;
    return false;
}

td_code td_walk_graph(const td_walk_cuts *cuts, td_lane *lane, td_event *const *events,
                      const td_hit_batch *hits, const td_hit_graph *graph, const float *scores,
                      td_candidates *candidates)
{
    const int32_t count = hits->event_count, nodes = graph->first_node[count],
                  edges = graph->first_edge[count];
    td_walk_args args = {*cuts, graph->edges,     scores,
                         *hits, graph->node_rows, TD_SEND(lane, graph->first_node, count + 1)};
    if (has_sparse_event(cuts, events, count)) {
        TD_SCRATCH(lane, args.raised_scores, edges);
        td_launch(lane, TD_KERNEL_raise_lone_edge, &args, edges);
        args.scores = args.raised_scores;
    }
    walk_components(lane, &args, nodes, edges);
    TD_FILLED(lane, args.tallies, 0, count + 1);
    td_launch(lane, TD_KERNEL_tally_candidates, &args, count + 1);
    td_launch(lane, TD_KERNEL_flag_overflow, &args, edges);

    td_walk_tally *tallies = NULL;
    int32_t *first_track = NULL;
    TD_HOST_SCRATCH(lane, first_track, count + 1);
    TD_HOST_SCRATCH(lane, tallies, count + 1);
    lane->device->ops->download(lane, tallies, args.tallies, sizeof *tallies * (count + 1));
    TD_TRY(lane->device->ops->wait(lane));
    for (int32_t i = 0; i <= count; i++) {
        first_track[i] = tallies[i].tracks;
        if (tallies[i].has_overflowed)
            td_error_set(
                &events[i]->error, TD_INVALID_ARGUMENT,
                "the network overflowed: the hits' features are too large for it, or for its precision");
    }
    *candidates = (td_candidates){args.track_offsets, args.track_hits, nodes, first_track};
    return TD_OK;
}
