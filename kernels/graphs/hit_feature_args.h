/* The arguments of the kernels in hit_features.h. */
#ifndef TD_KERNELS_GRAPHS_HIT_FEATURE_ARGS_H
#define TD_KERNELS_GRAPHS_HIT_FEATURE_ARGS_H

#include "kernels/hits.h"
#include "kernels/max_elements.h"
#include "kernels/network/args.h"

/* The point that polar coordinates are measured from. */
typedef enum { TD_FROM_BEAM_SPOT, TD_FROM_ORIGIN } td_viewpoint;

typedef struct {
    td_hit_batch hits;
    td_viewpoint viewpoint;
    float *r, *phi, *eta; /* by row */
} td_polar_args;

/* A column may hold integers too, since values are only copied. */
typedef struct {
    const float *columns[TD_MAX_NODE_FEATURES];
    int column_count;
    const int32_t *rows; /* of each node; NULL if the nodes are the rows */
    float *output;       /* [nodes][column_count] */
} td_gather_args;

#endif
