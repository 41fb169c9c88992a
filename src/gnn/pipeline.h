/* The stages of the kind gnn_tracks, which follow ATLAS's GNN4ITk. They join hits into a graph, score its
 * edges with a network, walk it for track candidates, and fit those, all on one device. docs/reference/gnn.md
 * describes them. */
#ifndef TD_SRC_GNN_PIPELINE_H
#define TD_SRC_GNN_PIPELINE_H

#include "src/graphs/hit_features.h"
#include "src/network/run.h"
#include "src/tracks/trigger.h"
#include "src/tracks/walk.h"

/* A loaded gnn_tracks model. It owns its members. */
typedef struct {
    td_detector *detector;
    int max_hits;
    td_graph_maker graph;
    json_t *network_settings; /* the network's model.json, whose features a graph file records */
    td_network network;       /* has no steps if its settings give only features, for making training data */
    td_hit_features features;
    int region_slot; /* the slot of the input "region", if the network needs that */
    td_walk_cuts walk;
    td_fitter fitter;
    td_trigger trigger;
} td_gnn;

/* Fills in a zeroed `gnn` from a model's settings, and declares the model's tensors. Call td_gnn_release
 * afterwards, even on failure. */
td_code td_gnn_load(td_gnn *gnn, td_model *model, json_t *settings, td_error *error);
void td_gnn_release(td_gnn *gnn);

/* A model's tables and weights on one device. */
typedef struct {
    void *graph; /* from the graph builder's `place` */
    td_placed_network *network;
    td_placed_fitter *fitter;
} td_placed_gnn;

/* Fills in a zeroed `placed`. Call td_gnn_evict afterwards, even on failure. */
td_code td_gnn_place(const td_gnn *gnn, td_device *device, td_placed_gnn *placed, td_error *error);
void td_gnn_evict(const td_gnn *gnn, td_device *device, td_placed_gnn *placed);

/* One batch on its way through the stages. The caller sets the first five members and zeroes the rest. Each
 * stage adds its result, in the lane's scratch. */
typedef struct {
    const td_gnn *gnn;
    const td_placed_gnn *placed;
    td_lane *lane;
    td_event *const *events;
    size_t count;

    td_hit_batch hits;
    td_hit_graph graph;
    td_graph_batch network_inputs;
    const float *scores;
    td_candidates candidates;
} td_gnn_pass;

enum { TD_GNN_GRAPH, TD_GNN_FEATURES, TD_GNN_NETWORK, TD_GNN_WALK, TD_GNN_FIT, TD_GNN_STAGES };

/* A stage returns a failure of the whole batch, and leaves that of one event in the event. */
typedef struct {
    const char *name;
    td_code (*run)(td_gnn_pass *pass);
} td_gnn_stage;

/* The stages in the order in which they must run. They are apart so that a caller can time each, or stop
 * early. */
extern const td_gnn_stage td_gnn_stages[TD_GNN_STAGES];

#endif
