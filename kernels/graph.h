/* A graph in device memory, as networks and the walk read it. */
#ifndef TD_KERNELS_GRAPH_H
#define TD_KERNELS_GRAPH_H

#include <stdint.h>

typedef struct {
    const int32_t *source, *target; /* by edge */
    /* By side: node n has the edges edges[side][offsets[side][n]] up to offsets[side][n + 1]. */
    const int32_t *offsets[2], *edges[2];
} td_graph;

#endif
