/* Copies an event's graph out of a gnn_tracks model, to train on or to inspect. */
#ifndef TD_SRC_GNN_EXPORT_H
#define TD_SRC_GNN_EXPORT_H

#include "src/gnn/pipeline.h"

/* Its arrays are in the lane's host scratch, and last until the lane is reset. Features are as the network
 * sees them, after scaling. */
typedef struct {
    const td_gnn *gnn; /* the settings that made it: the usual ones, or those for crowded events */
    int32_t edge_count;
    int32_t *edge_index;  /* [2][edge_count]: sources, then targets, as rows of the event */
    float *hit_features;  /* [hit][node feature], for every hit, whether or not it has an edge */
    float *edge_features; /* [edge][edge feature] */
    float *scores;        /* one for each edge; NULL if the network has no weights */
} td_exported_graph;

/* Set `model`, which must be of the kind gnn_tracks, and `lane`, and zero the rest. */
typedef struct {
    const td_model *model;
    td_lane *lane;
    td_placed_gnn placed[2]; /* by whether an event is crowded; each is placed when it is first needed */
} td_gnn_exporter;

/* Call this before the lane is closed. */
void td_gnn_exporter_release(td_gnn_exporter *exporter);

/* Builds one event's graph, and scores it if the network has weights. The event must have passed the model's
 * check. A failure is left in `event->error`, and its code returned. */
td_code td_gnn_export(td_gnn_exporter *exporter, td_event *event, td_exported_graph *exported);

#endif
