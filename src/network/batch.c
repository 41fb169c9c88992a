#include "src/network/batch.h"

td_graph td_list_edges(td_lane *lane, const int32_t *source, const int32_t *target, int32_t nodes,
                       int32_t edges)
{
    td_graph graph = {source, target};
    for (td_side side = TD_INCOMING; side <= TD_OUTGOING; side++) {
        int32_t *offsets = NULL, *list = NULL;
        graph.offsets[side] = TD_SCRATCH(lane, offsets, nodes + 1);
        graph.edges[side] = TD_SCRATCH(lane, list, edges);
        lane->device->ops->group(lane, side == TD_INCOMING ? target : source, edges, nodes, offsets, list);
    }
    return graph;
}

bool td_refuse_hubs(td_lane *lane, td_event *const *events, const td_graph_batch *batch)
{
    const int32_t count = (int32_t)batch->event_count, *first_edge = batch->first_row[TD_EDGES];
    bool is_possible = false;
    for (int32_t i = 0; i < count; i++)
        is_possible = is_possible || first_edge[i + 1] - first_edge[i] > TD_MAX_DEGREE;
    int32_t *has_hub = NULL;
    if (!is_possible || !TD_HOST_SCRATCH(lane, has_hub, count))
        return false;

    td_hub_args args = {batch->edges, TD_SEND(lane, batch->first_row[TD_NODES], count), count};
    TD_FILLED(lane, args.has_hub, 0, count);
    td_launch(lane, TD_KERNEL_flag_hub, &args, batch->first_row[TD_NODES][count]);
    lane->device->ops->download(lane, has_hub, args.has_hub, count * sizeof *has_hub);
    if (lane->device->ops->wait(lane) != TD_OK)
        return false;
    bool refused = false;
    for (int32_t i = 0; i < count; i++) {
        if (!has_hub[i])
            continue;
        refused = true;
        td_error_set(&events[i]->error, TD_RESOURCE_EXHAUSTED,
                     "more than %d edges of the event's graph start or end at one node", TD_MAX_DEGREE);
    }
    return refused;
}
