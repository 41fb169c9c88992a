/* Copies an event's graph out of the pipeline, to train on or to inspect. */
#ifndef TD_SRC_GNN_EXPORT_H
#define TD_SRC_GNN_EXPORT_H

#include "src/gnn/pipeline.h"

/* In the lane's host scratch. Features are as the network sees them, after scaling. */
typedef struct {
    int32_t edge_count;
    int32_t *edge_index; /* [2][edge_count]: rows of the event */
    float *hit_features; /* of every hit, with or without edges */
    float *edge_features;
    float *scores; /* NULL if the network has no weights */
} td_exported_graph;

/* `event` has been checked. On failure it has the error. */
td_code td_gnn_export(const td_gnn *gnn, const td_placed_gnn *placed, td_lane *lane, td_event *event,
                      td_exported_graph *exported);

#endif
