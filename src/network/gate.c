#include "src/network/gate.h"

td_kept_graph td_apply_gate(td_lane *lane, const td_kept_graph *graph, const float *scores, float drop_below)
{
    const td_device_ops *ops = lane->device->ops;
    const int32_t nodes = graph->rows[TD_NODES], edges = graph->rows[TD_EDGES];
    td_gate_args args = {scores,        drop_below, nodes, edges, graph->edges.source, graph->edges.target,
                         graph->origins};
    TD_FILLED(lane, args.node_places, 0, nodes + 1);
    TD_SCRATCH(lane, args.edge_places, edges + 1);
    td_launch(lane, TD_KERNEL_flag_kept_edge, &args, edges + 1);
    ops->scan(lane, args.node_places, nodes + 1);
    ops->scan(lane, args.edge_places, edges + 1);
    td_kept_graph kept = {{0}};
    if (lane->error.code != TD_OK)
        return kept;
    ops->download(lane, &kept.rows[TD_NODES], args.node_places + nodes, sizeof *kept.rows);
    ops->download(lane, &kept.rows[TD_EDGES], args.edge_places + edges, sizeof *kept.rows);
    if (ops->wait(lane) != TD_OK)
        return (td_kept_graph){{0}};

    kept.old_rows[TD_NODES] = TD_SCRATCH(lane, args.kept_nodes, kept.rows[TD_NODES]);
    kept.old_rows[TD_EDGES] = TD_SCRATCH(lane, args.kept_edges, kept.rows[TD_EDGES]);
    kept.origins = TD_SCRATCH(lane, args.kept_origins, kept.rows[TD_EDGES]);
    TD_SCRATCH(lane, args.kept_source, kept.rows[TD_EDGES]);
    TD_SCRATCH(lane, args.kept_target, kept.rows[TD_EDGES]);
    td_launch(lane, TD_KERNEL_list_kept_node, &args, nodes);
    td_launch(lane, TD_KERNEL_list_kept_edge, &args, edges);
    kept.edges =
        td_list_edges(lane, args.kept_source, args.kept_target, kept.rows[TD_NODES], kept.rows[TD_EDGES]);
    return kept;
}

float *td_keep_rows(td_lane *lane, const td_kept_graph *graph, td_domain domain, const float *from,
                    int stride)
{
    td_kept_row_args args = {from, graph->old_rows[domain], stride};
    TD_SCRATCH(lane, args.to, (int64_t)graph->rows[domain] * stride);
    td_launch(lane, TD_KERNEL_copy_kept_row, &args, graph->rows[domain]);
    return args.to;
}
