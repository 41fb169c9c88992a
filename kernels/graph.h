/* A directed graph in device memory, as networks and the walk (kernels/tracks/walk.h) read it. */
#ifndef TD_KERNELS_GRAPH_H
#define TD_KERNELS_GRAPH_H

#include <stdint.h>

typedef struct {
    const int32_t *source, *target; /* the two nodes of each edge */
    /* Each node's incoming and outgoing edges, indexed by td_side. Those of node n are in edges[side], from
     * offsets[side][n] up to offsets[side][n + 1]. */
    const int32_t *offsets[2], *edges[2];
} td_graph;

#endif
