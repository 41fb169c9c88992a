/* A batch's graphs in the form that a network reads. */
#ifndef TD_SRC_NETWORK_BATCH_H
#define TD_SRC_NETWORK_BATCH_H

#include "src/core/event.h"
#include "src/network/network.h"

/* The graphs of a batch as one graph, with its events end to end. For an undirected network, edge 2i + 1 must
 * be the reverse of edge 2i. */
typedef struct {
    size_t event_count;
    const int32_t *first_row[2];  /* host, by td_domain: each event's first row, then the total */
    const float *node_features;   /* device: [node][feature], not yet scaled */
    const int32_t *region;        /* device, by node; needed only if the network `overwrites_strip_endcap` */
    td_graph edges;               /* from td_list_edges; an embedding needs none */
    td_field_change field_change; /* adapts helix features to a field other than the trained one; or zero */
} td_graph_batch;

/* Queues the listing of each node's incoming and outgoing edges, in the lane's scratch. `source` and `target`
 * are in device memory, and the result points at them too. */
td_graph td_list_edges(td_lane *lane, const int32_t *source, const int32_t *target, int32_t nodes,
                       int32_t edges);

/* Gives an error to each event with a hub: a node with more than TD_MAX_DEGREE edges on one side. A node's
 * edges are summed in series, so a hub would hold up the device. Returns true if there is one, and the caller
 * must then make the batch again without that event's edges. It waits for the lane only if some event has
 * enough edges for a hub. */
bool td_refuse_hubs(td_lane *lane, td_event *const *events, const td_graph_batch *batch);

#endif
