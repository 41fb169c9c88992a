/* Arguments of the kernels that turn hit columns into a network's node features. */
#ifndef TD_KERNELS_GRAPHS_HIT_FEATURE_ARGS_H
#define TD_KERNELS_GRAPHS_HIT_FEATURE_ARGS_H

#include "kernels/hits.h"
#include "kernels/max_elements.h"
#include "kernels/network/args.h"

typedef enum { TD_FROM_BEAM_SPOT, TD_FROM_ORIGIN } td_viewpoint;

/* r, phi and eta of every hit. */
typedef struct {
    td_hit_batch hits;
    td_viewpoint viewpoint;
    float *r, *phi, *eta;
} td_polar_args;

/* Items are nodes. Values are copied as bits, so a column may hold integers. */
typedef struct {
    const float *columns[TD_MAX_NODE_FEATURES];
    int column_count;
    const int32_t *rows; /* of each node; NULL if the nodes are the rows */
    float *output;       /* [nodes][column_count] */
} td_gather_args;

#endif
