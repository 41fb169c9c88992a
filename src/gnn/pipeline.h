/* GNN4ITk's pipeline: hits, graph, scores, candidates, fitted tracks, all on one device. */
#ifndef TD_SRC_GNN_PIPELINE_H
#define TD_SRC_GNN_PIPELINE_H

#include "src/graphs/hit_features.h"
#include "src/network/run.h"
#include "src/tracks/trigger.h"
#include "src/tracks/walk.h"

/* The state of a gnn_tracks model. */
typedef struct {
    td_detector *detector;
    int max_hits;
    td_graph_maker graph;
    json_t *network_settings;
    td_network network; /* has no steps if its settings are only features, to train on */
    td_hit_features features;
    int region_slot; /* if the network needs one */
    td_walk_cuts walk;
    td_fitter fitter;
    td_trigger trigger;
} td_gnn;

/* Fills in a zeroed state, and declares the model's tensors. Call td_gnn_release afterwards, even on failure.
 */
td_code td_gnn_load(td_gnn *gnn, td_model *model, json_t *settings, td_error *error);
void td_gnn_release(td_gnn *gnn);

typedef struct {
    void *graph;
    td_placed_network *network;
    td_placed_fitter *fitter;
} td_placed_gnn;

/* Fills in a zeroed `placed`. Call td_gnn_evict afterwards, even on failure. */
td_code td_gnn_place(const td_gnn *gnn, td_device *device, td_placed_gnn *placed, td_error *error);
void td_gnn_evict(const td_gnn *gnn, td_device *device, td_placed_gnn *placed);

/* One batch on its way. The caller sets the first five members; each stage adds its result. */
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

/* A stage returns the failure of the whole batch. */
typedef struct {
    const char *name;
    td_code (*run)(td_gnn_pass *pass);
} td_gnn_stage;

extern const td_gnn_stage td_gnn_stages[TD_GNN_STAGES];

#endif
