/* A batch's graphs in the form that a network reads. */
#ifndef TD_SRC_NETWORK_BATCH_H
#define TD_SRC_NETWORK_BATCH_H

#include "src/core/event.h"
#include "src/network/network.h"

/* The graphs of a batch as one graph. For an undirected network, edge 2i + 1 is the reverse of edge 2i. */
typedef struct {
    size_t event_count;
    const int32_t *first_row[2]; /* host memory, by domain: event_count + 1 offsets */
    /* Device memory. */
    const float *node_features; /* unscaled */
    const int32_t *region;      /* if the network overwrites strip-endcap features */
    td_graph edges;             /* from td_list_edges; an embedding needs none */
    td_field_change field_change;
} td_graph_batch;

/* Adds each node's lists of edges, in the lane's scratch. */
td_graph td_list_edges(td_lane *lane, const int32_t *source, const int32_t *target, int32_t nodes,
                       int32_t edges);
/* Gives each event with a node over TD_MAX_DEGREE its error. If there is one, returns true, and the batch
 * must be made again without its edges. It waits only if an event has that many in all. */
bool td_refuse_hubs(td_lane *lane, td_event *const *events, const td_graph_batch *batch);

#endif
