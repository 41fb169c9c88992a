/* Arguments of the kernels that put a graph in order, and find its components. */
#ifndef TD_KERNELS_GRAPHS_GRAPH_ARGS_H
#define TD_KERNELS_GRAPHS_GRAPH_ARGS_H

#include <stdbool.h>

#include "kernels/hits.h"

/* Items are triplets, which give two edges each. */
typedef struct {
    const int32_t *triplets;
    int32_t *source, *target;
} td_triplet_edge_args;

/* From a builder's edges, between rows of the batch, to sorted and distinct edges between nodes. */
typedef struct {
    td_hit_batch hits;
    const uint8_t *has_failed; /* by event */
    bool keeps_isolated;
    int32_t raw_count;
    const int32_t *raw_source, *raw_target;

    int32_t *hit_event;       /* by row; event_count for a hit that is no node */
    const int32_t *node_rows; /* every row: the nodes first */
    const float *position[3]; /* by row: the keys that nodes are sorted by */
    int32_t *row_nodes;       /* the inverse */
    int32_t *ends[2];         /* the raw edges' nodes; hit_count for one that is passed over */
    const int32_t *edge_order, *source_offsets, *first_node;
    int32_t *places; /* of each sorted edge among the distinct ones, and one more */
    int32_t *first_edge, *source, *target;
} td_graph_order_args;

/* Items are edges. Edge i becomes edges 2i and 2i + 1, its reverse. */
typedef struct {
    const int32_t *source, *target;
    int32_t *both_sources, *both_targets;
} td_reverse_args;

/* Items are nodes or edges. */
typedef struct {
    const int32_t *source, *target;
    const float *scores; /* if not NULL, only edges above `cut` count */
    float cut;
    int32_t *parents, *labels;
} td_component_args;

#endif
