#include "src/gnn/pipeline.h"

#include <math.h>

#include "src/core/transfer.h"
#include "src/detector/helix.h"

td_code td_gnn_place(const td_gnn *gnn, td_device *device, td_placed_gnn *placed, td_error *error)
{
    TD_TRY(gnn->graph.builder->place(gnn->graph.state, device, &placed->graph, error));
    if (gnn->network.step_count > 0)
        TD_TRY(td_network_place(&gnn->network, device, &placed->network, error));
    return td_fitter_place(&gnn->fitter, device, &placed->fitter, error);
}

void td_gnn_evict(const td_gnn *gnn, td_device *device, td_placed_gnn *placed)
{
    if (placed->graph)
        gnn->graph.builder->evict(gnn->graph.state, device, placed->graph);
    td_network_evict(&gnn->network, device, placed->network);
    td_fitter_evict(device, placed->fitter);
}

static td_code build_graph(td_gnn_pass *pass)
{
    TD_TRY(td_hits_send(pass->lane, pass->events, pass->count, &pass->hits));
    return td_make_graph(&pass->gnn->graph, pass->placed->graph, pass->lane, pass->events, &pass->hits,
                         &pass->graph);
}

static td_code gather_features(td_gnn_pass *pass)
{
    const td_hit_graph *graph = &pass->graph;
    const int32_t nodes = graph->first_node[pass->count];
    td_graph_batch *inputs = &pass->network_inputs;
    *inputs = (td_graph_batch){pass->count, {graph->first_node, graph->first_edge}, .edges = graph->edges};
    inputs->node_features = td_hit_features_run(&pass->gnn->features, pass->lane, pass->events, &pass->hits,
                                                graph->node_rows, nodes);
    if (pass->gnn->network.overwrites_strip_endcap) {
        td_gather_args regions = {
            {td_send_column(pass->lane, pass->events, pass->count, pass->gnn->region_slot)},
            1,
            graph->node_rows};
        inputs->region = (const int32_t *)TD_SCRATCH(pass->lane, regions.output, nodes);
        td_launch(pass->lane, TD_KERNEL_gather_columns, &regions, nodes);
    }
    return pass->lane->error.code;
}

static td_code add_reverse_edges(td_lane *lane, td_graph_batch *batch)
{
    const int32_t *first_edge = batch->first_row[TD_EDGES], edges = first_edge[batch->event_count];
    int32_t *doubled = NULL;
    if (!TD_HOST_SCRATCH(lane, doubled, batch->event_count + 1))
        return lane->error.code;
    for (size_t i = 0; i <= batch->event_count; i++)
        doubled[i] = 2 * first_edge[i];
    td_reverse_args args = {batch->edges.source, batch->edges.target};
    batch->first_row[TD_EDGES] = doubled;
    TD_SCRATCH(lane, args.both_sources, 2 * edges);
    TD_SCRATCH(lane, args.both_targets, 2 * edges);
    td_launch(lane, TD_KERNEL_add_reverses, &args, edges);
    batch->edges = td_list_edges(lane, args.both_sources, args.both_targets,
                                 batch->first_row[TD_NODES][batch->event_count], 2 * edges);
    return TD_OK;
}

/* How to turn the curvatures that the detector's field gives into those that the network was trained on. */
static td_field_change field_change_of(const td_gnn *gnn)
{
    const float alike = 0.05F;     /* fields within this share of each other need no change */
    const float assumed_pt = 1.5F; /* GeV: given to tracks where the field is too weak to measure theirs */
    const float trained = gnn->network.trained_field, tesla = fabsf(td_detector_field(gnn->detector, 0, 0));
    if (trained == 0 || fabsf(tesla - trained) < alike * trained)
        return (td_field_change){0};
    return (td_field_change){trained / fmaxf(tesla, TD_WEAK_FIELD) - 1,
                             td_field_weakness(tesla) *
                                 (float)fabs(td_helix_curvature(1 / assumed_pt, trained))};
}

static td_code score_edges(td_gnn_pass *pass)
{
    td_graph_batch batch = pass->network_inputs;
    batch.field_change = field_change_of(pass->gnn);
    if (pass->gnn->network.undirected)
        TD_TRY(add_reverse_edges(pass->lane, &batch));
    pass->scores = td_network_run(&pass->gnn->network, pass->placed->network, pass->lane, &batch);
    return pass->lane->error.code;
}

static td_code walk(td_gnn_pass *pass)
{
    return td_walk_graph(&pass->gnn->walk, pass->gnn->detector, pass->lane, pass->events, &pass->hits,
                         &pass->graph, pass->scores, &pass->candidates);
}

static td_code fit(td_gnn_pass *pass)
{
    TD_TRY(td_fitter_run(pass->placed->fitter, pass->lane, &pass->hits, &pass->candidates, pass->events));
    for (size_t i = 0; pass->gnn->trigger.min_tracks > 0 && i < pass->count; i++)
        if (pass->events[i]->error.code == TD_OK)
            td_trigger_decide(&pass->gnn->trigger, pass->events[i]);
    return TD_OK;
}

const td_gnn_stage td_gnn_stages[TD_GNN_STAGES] = {
    {"graph", build_graph}, {"features", gather_features}, {"network", score_edges}, {"walk", walk},
    {"fit", fit},
};
