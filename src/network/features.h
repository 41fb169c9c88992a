#ifndef TD_SRC_NETWORK_FEATURES_H
#define TD_SRC_NETWORK_FEATURES_H

#include <jansson.h>

#include "common/error.h"
#include "kernels/network/args.h"

/* Reads a model's "node_features" and "edge_features"; the latter may be NULL. */
td_code td_features_read(json_t *node_features, json_t *edge_features, td_feature_settings *features,
                         td_error *error);

#endif
