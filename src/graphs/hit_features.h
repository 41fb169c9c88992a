/* Gathers a network's node features from an event's hit columns, by their names. */
#ifndef TD_SRC_GRAPHS_HIT_FEATURES_H
#define TD_SRC_GRAPHS_HIT_FEATURES_H

#include "src/hits/columns.h"

typedef struct {
    int count;
    /* For each feature, the slot of its input; or -1, -2 and -3 for r, phi and eta. */
    int sources[TD_MAX_NODE_FEATURES];
} td_hit_features;

/* Finds where each feature comes from. `node_features` is a list that td_features_read has accepted. The
 * names r, phi and eta are computed from the hits' positions. Any other is an FP32 column, which becomes a
 * required input of the model. */
td_code td_hit_features_load(td_model *model, json_t *node_features, td_hit_features *features,
                             td_error *error);

/* Queues the computation of every hit's r, phi and eta, about the origin or the beam spot. The result points
 * at them in the lane's scratch. */
td_polar_args td_hit_polar(td_lane *lane, const td_hit_batch *hits, td_viewpoint viewpoint);

/* Queues the gathering, and returns [node_count][features->count] unscaled values in the lane's scratch.
 * `rows`, in device memory, gives each node's hit. If it is NULL, node i is hit i. */
const float *td_hit_features_run(const td_hit_features *features, td_lane *lane, td_event *const *events,
                                 const td_hit_batch *hits, const int32_t *rows, int32_t node_count);

#endif
