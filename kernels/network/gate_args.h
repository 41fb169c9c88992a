/* The arguments of the kernels that drop a graph's hopeless edges in the middle of a network (gate.h). */
#ifndef TD_KERNELS_NETWORK_GATE_ARGS_H
#define TD_KERNELS_NETWORK_GATE_ARGS_H

#include <stdint.h>

typedef struct {
    const float *scores; /* by edge */
    float drop_below;
    int32_t node_count, edge_count;
    const int32_t *source, *target;
    const int32_t *origins; /* each edge's number in the network's input; NULL before the first gate */
    /* Each has one more entry than there are rows: 1 for a row that is kept, and then its new number. */
    int32_t *node_places, *edge_places;
    int32_t *kept_nodes, *kept_edges; /* by new number: the old one */
    int32_t *kept_source, *kept_target, *kept_origins;
} td_gate_args;

typedef struct {
    const float *from;
    const int32_t *rows; /* of `from`, for each row of `to` */
    int stride;          /* floats in a row; a multiple of 16 */
    float *to;
} td_kept_row_args;

typedef struct {
    const float *scores;
    const int32_t *origins;
    float *all_scores; /* by edge of the network's input */
} td_kept_score_args;

#endif
