/* Puts a network's weights on a device, and runs it there. */
#ifndef TD_SRC_NETWORK_RUN_H
#define TD_SRC_NETWORK_RUN_H

#include "src/network/batch.h"

/* A network's weights on one device. */
typedef struct td_placed_network td_placed_network;

/* Copies a network's weights to a device, in the layout that suits it. Call td_network_evict on `*placed`
 * afterwards, even on failure. */
td_code td_network_place(const td_network *network, td_device *device, td_placed_network **placed,
                         td_error *error);

/* Frees the weights on the device, and `placed` itself, which may be NULL. */
void td_network_evict(const td_network *network, td_device *device, td_placed_network *placed);

/* Queues only the first part of td_network_run. It fills values[TD_NODES] with the scaled node features, and
 * values[TD_EDGES] with the edge features. Both are device memory, in rows of TD_PADDED width. */
void td_compute_features(td_lane *lane, const td_feature_settings *settings, const td_graph_batch *batch,
                         float *const values[2]);

/* Computes a batch's features as td_compute_features does, and waits for them. It points values[TD_NODES] and
 * values[TD_EDGES] at rows without padding, in the lane's host scratch. */
td_code td_fetch_features(td_lane *lane, const td_feature_settings *settings, const td_graph_batch *batch,
                          float *values[2]);

/* Queues the whole network, waiting only at its gates, and returns its result in the lane's scratch. That is
 * a score from 0 to 1 for each edge, or for each pair of edges if it is undirected. For an embedding it is
 * the last value, in rows of TD_PADDED width. A failure is left in `lane->error`. */
float *td_network_run(const td_network *network, const td_placed_network *placed, td_lane *lane,
                      const td_graph_batch *batch);

#endif
