/* Makes the graphs of a batch, by the builder that a model chooses. */
#ifndef TD_SRC_GRAPHS_GRAPH_H
#define TD_SRC_GRAPHS_GRAPH_H

#include "src/graphs/builder.h"

typedef struct {
    const td_graph_builder *builder;
    void *state;
    int max_edges;
    bool keeps_isolated;
} td_graph_maker;

/* Fills in a zeroed maker from a model's "graph". Call td_graph_maker_release afterwards, even on failure. */
td_code td_graph_maker_load(td_graph_maker *maker, td_model *model, const td_detector *detector,
                            json_t *settings, td_error *error);
void td_graph_maker_release(td_graph_maker *maker);

/* Nodes are in order of event and position, and edges in order of source and target, with no repeats or
 * loops. So nothing that follows depends on the order of a request's rows. An event with an error has
 * neither. */
typedef struct {
    const int32_t *first_node, *first_edge; /* host scratch: event_count + 1 */
    /* Device scratch. */
    const int32_t *node_rows; /* in the batch */
    td_graph edges;
} td_hit_graph;

/* `resident` is from the builder's `place`. */
td_code td_make_graph(const td_graph_maker *maker, const void *resident, td_lane *lane,
                      td_event *const *events, const td_hit_batch *hits, td_hit_graph *graph);

#endif
