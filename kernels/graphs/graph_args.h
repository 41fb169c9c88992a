/* The arguments of the kernels in order.h, which put a graph in order, and in components.h. */
#ifndef TD_KERNELS_GRAPHS_GRAPH_ARGS_H
#define TD_KERNELS_GRAPHS_GRAPH_ARGS_H

#include <stdbool.h>

#include "kernels/hits.h"

/* A builder gives "raw" edges between rows of the batch. These become sorted, distinct edges between
 * nodes. */
typedef struct {
    td_hit_batch hits;
    const uint8_t *has_failed; /* by event; such an event gets no nodes or edges */
    bool keeps_isolated;       /* whether a hit with no edge is a node */
    int32_t raw_count;
    const int32_t *raw_source, *raw_target;

    int32_t *hit_event;       /* by row: its event, or event_count if it is not a node */
    const int32_t *node_rows; /* all rows, with the nodes first, sorted by event and position */
    const float *position[3]; /* by row: the keys that nodes are sorted by */
    int32_t *row_nodes;       /* by row: its node */
    int32_t *ends[2];         /* each raw edge's nodes; hit_count for an edge that is dropped */
    /* The raw edges, sorted; where each source starts; each event's first node. */
    const int32_t *edge_order, *source_offsets, *first_node;
    int32_t *places; /* 1 for each sorted edge that is no repeat, and then the scan of that */
    int32_t *first_edge, *source, *target; /* the result: each event's first edge, and each edge's nodes */
} td_graph_order_args;

/* For td_add_reverses. An item is an edge: edge i becomes edge 2i, and its reverse edge 2i + 1. */
typedef struct {
    const int32_t *source, *target;
    int32_t *both_sources, *both_targets;
} td_reverse_args;

typedef struct {
    const int32_t *source, *target;
    const float *scores; /* if not NULL, only edges above `cut` count */
    float cut;
    int32_t *parents, *labels; /* by node; a label is the lowest node of the component */
} td_component_args;

#endif
