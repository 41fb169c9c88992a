/* Reads which features a network takes for each node and each edge. */
#ifndef TD_SRC_NETWORK_FEATURES_H
#define TD_SRC_NETWORK_FEATURES_H

#include <jansson.h>

#include "common/error.h"
#include "kernels/network/args.h"

/* Reads a model's "node_features" and "edge_features". The second may be NULL. Edge features are computed
 * from node features, so it fails if one of those that they need is missing. */
td_code td_features_read(json_t *node_features, json_t *edge_features, td_feature_settings *features,
                         td_error *error);

#endif
