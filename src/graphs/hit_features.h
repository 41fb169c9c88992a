/* A network's node features, taken from hit columns by name. */
#ifndef TD_SRC_GRAPHS_HIT_FEATURES_H
#define TD_SRC_GRAPHS_HIT_FEATURES_H

#include "src/hits/columns.h"

typedef struct {
    int count;
    int sources[TD_MAX_NODE_FEATURES]; /* an input's slot, or negative for r, phi and eta */
} td_hit_features;

/* `node_features` is a list that td_features_read has accepted. r, phi and eta are computed; any other name
 * is an FP32 column, which becomes a required input of the model. */
td_code td_hit_features_load(td_model *model, json_t *node_features, td_hit_features *features,
                             td_error *error);

/* r, phi and eta of every hit, in the lane's scratch. */
td_polar_args td_hit_polar(td_lane *lane, const td_hit_batch *hits, td_viewpoint viewpoint);

/* Returns [node_count][features->count] unscaled values in the lane's scratch. `rows`, in device memory,
 * gives each node's hit; if it is NULL, the nodes are the hits. */
const float *td_hit_features_run(const td_hit_features *features, td_lane *lane, td_event *const *events,
                                 const td_hit_batch *hits, const int32_t *rows, int32_t node_count);

#endif
