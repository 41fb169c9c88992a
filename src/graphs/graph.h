/* Makes the graphs of a batch: runs the builder that a model chooses, and puts the nodes and edges in a fixed
 * order. */
#ifndef TD_SRC_GRAPHS_GRAPH_H
#define TD_SRC_GRAPHS_GRAPH_H

#include "src/graphs/builder.h"

typedef struct {
    const td_graph_builder *builder;
    void *state;         /* the builder's own */
    int max_edges;       /* an event with more is refused */
    bool keeps_isolated; /* a hit with no edge is still a node */
} td_graph_maker;

/* Fills in a zeroed maker from a model's "graph". Call td_graph_maker_release afterwards, even on failure. */
td_code td_graph_maker_load(td_graph_maker *maker, td_model *model, const td_detector *detector,
                            json_t *settings, td_error *error);
void td_graph_maker_release(td_graph_maker *maker);

/* A batch's graphs, as one graph whose nodes are hits. Nodes are in order of event and position. Edges are in
 * order of source and target, and have no repeats or loops. So nothing that follows depends on the order of a
 * request's rows. An event with an error has no nodes or edges. */
typedef struct {
    const int32_t *first_node, *first_edge; /* host: where each event's start, then their totals */
    const int32_t *node_rows;               /* device: each node's row in the batch's hits */
    td_graph edges;                         /* device */
} td_hit_graph;

/* Makes a batch's graphs in the lane's scratch, and waits for their sizes. `resident` is from the builder's
 * `place`. An event whose graph is too large gets its own error. Returns a failure of the whole batch. */
td_code td_make_graph(const td_graph_maker *maker, const void *resident, td_lane *lane,
                      td_event *const *events, const td_hit_batch *hits, td_hit_graph *graph);

#endif
