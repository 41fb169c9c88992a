#include "src/gnn/export.h"

#include "src/core/transfer.h"

/* Computes the features again with every hit as a node. The edges keep their order, on which the features of
 * kinks may depend. */
static td_code export_features(const td_gnn_pass *pass, td_exported_graph *exported)
{
    td_lane *lane = pass->lane;
    const td_gnn *gnn = pass->gnn;
    const int32_t hits = pass->hits.hit_count, edges = exported->edge_count;
    const int32_t first_hit[] = {0, hits}, *ends = TD_SEND(lane, exported->edge_index, 2 * edges);
    TD_TRY(lane->error.code);
    td_graph_batch batch = {1, {first_hit, pass->graph.first_edge}};
    batch.node_features = td_hit_features_run(&gnn->features, lane, pass->events, &pass->hits, NULL, hits);
    if (gnn->network.overwrites_strip_endcap)
        batch.region = TD_SEND(lane, (const int32_t *)pass->events[0]->bound[gnn->region_slot]->data, hits);
    batch.edges = td_list_edges(lane, ends, ends + edges, hits, edges);
    float *values[2] = {NULL};
    TD_TRY(td_fetch_features(lane, &gnn->network.features, &batch, values));
    exported->hit_features = values[TD_NODES];
    exported->edge_features = values[TD_EDGES];
    return TD_OK;
}

static td_code export_graph(td_gnn_pass *pass, td_exported_graph *exported)
{
    td_lane *lane = pass->lane;
    const bool has_weights = pass->gnn->network.step_count > 0;
    for (int stage = 0; stage <= (has_weights ? TD_GNN_NETWORK : TD_GNN_GRAPH); stage++)
        TD_TRY(td_gnn_stages[stage].run(pass));
    const int32_t edges = pass->graph.first_edge[1];
    *exported = (td_exported_graph){pass->gnn, edges,
                                    .scores = has_weights ? TD_RECEIVE(lane, pass->scores, edges) : NULL};
    const int32_t *rows = TD_RECEIVE(lane, pass->graph.node_rows, pass->graph.first_node[1]);
    const int32_t *source = TD_RECEIVE(lane, pass->graph.edges.source, edges),
                  *target = TD_RECEIVE(lane, pass->graph.edges.target, edges);
    TD_HOST_SCRATCH(lane, exported->edge_index, 2 * edges);
    TD_TRY(lane->device->ops->wait(lane));
    for (int32_t edge = 0; edge < edges; edge++) {
        exported->edge_index[edge] = rows[source[edge]];
        exported->edge_index[edges + edge] = rows[target[edge]];
    }
    return export_features(pass, exported);
}

td_code td_gnn_export(td_gnn_exporter *exporter, td_event *event, td_exported_graph *exported)
{
    td_lane *lane = exporter->lane;
    const td_gnn *gnn = td_model_for(exporter->model, event)->state;
    td_placed_gnn *placed = &exporter->placed[event->is_crowded];
    if (!placed->graph)
        TD_TRY(td_gnn_place(gnn, lane->device, placed, &event->error));
    if (export_graph(&(td_gnn_pass){gnn, placed, lane, &event, 1}, exported) != TD_OK)
        event->error = lane->error;
    return event->error.code;
}

void td_gnn_exporter_release(td_gnn_exporter *exporter)
{
    const td_model *models[] = {exporter->model, exporter->model ? exporter->model->crowded : NULL};
    for (size_t i = 0; exporter->lane && i < TD_COUNT(models) && models[i]; i++)
        td_gnn_evict(models[i]->state, exporter->lane->device, &exporter->placed[i]);
}
