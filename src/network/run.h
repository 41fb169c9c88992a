/* Puts a network's weights on a device, and runs it there. */
#ifndef TD_SRC_NETWORK_RUN_H
#define TD_SRC_NETWORK_RUN_H

#include "src/network/batch.h"

/* A network's weights on one device. */
typedef struct td_placed_network td_placed_network;

/* Call td_network_evict afterwards, even on failure. */
td_code td_network_place(const td_network *network, td_device *device, td_placed_network **placed,
                         td_error *error);
void td_network_evict(const td_network *network, td_device *device, td_placed_network *placed);

/* Fills `values` with the scaled node features, then the edge features, in padded rows. */
void td_compute_features(td_lane *lane, const td_feature_settings *settings, const td_graph_batch *batch,
                         float *const values[2]);
/* Computes the same features, waits for them, and points `values` at rows with no padding in the lane's host
 * scratch. */
td_code td_fetch_features(td_lane *lane, const td_feature_settings *settings, const td_graph_batch *batch,
                          float *values[2]);

/* Queues the whole network, and returns the scores in the lane's scratch: one for each edge or pair of edges.
 * An embedding returns its last value, in padded rows. */
float *td_network_run(const td_network *network, const td_placed_network *placed, td_lane *lane,
                      const td_graph_batch *batch);

#endif
