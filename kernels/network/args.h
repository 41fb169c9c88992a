/* The arguments of the kernels around a network's stages (stage.h): its input features, BatchNorm over an
 * event, and its scores. docs/reference/networks.md defines the features. */
#ifndef TD_KERNELS_NETWORK_ARGS_H
#define TD_KERNELS_NETWORK_ARGS_H

#include "kernels/max_elements.h"
#include "kernels/network/stage.h"
#include "kernels/quad.h"

enum { TD_MAX_NODE_FEATURES = 64, TD_MAX_EDGE_FEATURES = 16 };

typedef enum {
    TD_EDGE_DR,
    TD_EDGE_DPHI,
    TD_EDGE_DZ,
    TD_EDGE_DETA,
    TD_EDGE_PHISLOPE,
    TD_EDGE_RPHISLOPE,
    /* The rest come from the edge's helix: see kinks.h. */
    TD_EDGE_CURVATURE,
    TD_EDGE_Z0,
    TD_EDGE_INVERSE_CHORD,
    TD_EDGE_PHI_KINK_IN,
    TD_EDGE_THETA_KINK_IN,
    TD_EDGE_PHI_KINK_OUT,
    TD_EDGE_THETA_KINK_OUT,
    TD_EDGE_FEATURE_COUNT
} td_edge_feature;

typedef struct {
    int node_count, edge_count;          /* the numbers of features */
    double scales[TD_MAX_NODE_FEATURES]; /* each node feature is divided by its scale */
    int r, phi, z, eta;                  /* where these are among the node features */
    td_edge_feature edge[TD_MAX_EDGE_FEATURES];
    bool uses_helices; /* some edge feature needs one */
} td_feature_settings;

/* Turns an edge's curvature into what its particle would have in the field that the network was trained in:
 * curvature * (1 + gain) + assumed, in 1/mm. Both are zero in that field. */
typedef struct {
    float gain, assumed;
} td_field_change;

typedef struct {
    td_feature_settings settings;
    const float *raw;      /* [nodes][settings.node_count] */
    const int32_t *region; /* by node, or NULL; see td_node_features */
    td_graph graph;
    float *output;
    td_quad *helices; /* by edge, if the settings use them: see td_edge_helix */
    td_field_change field_change;
    int32_t edge_count;
} td_feature_args;

/* One event's `edge_index`, as it was sent: all the sources, then all the targets. */
typedef struct {
    int64_t first_byte;
    int32_t first_node;
    int32_t index_bytes; /* 4 or 8 */
} td_sent_edges;

typedef struct {
    const char *bytes; /* every event's `edge_index` */
    const td_sent_edges *events;
    const int32_t *first_edge; /* [event_count + 1] */
    int32_t event_count;
    bool undirected; /* edges 2i and 2i + 1 are then a sent edge and its reverse */
    int32_t *source, *target;
} td_join_args;

/* The most edges on one side of a node. A node with more is a "hub", and its event is refused, because one
 * warp sums a node's edges in series at every step. */
enum { TD_MAX_DEGREE = 1 << 17 };

typedef struct {
    td_graph graph;
    const int32_t *first_node; /* by event */
    int32_t event_count;
    int32_t *has_hub; /* by event */
} td_hub_args;

/* Up to TD_CHUNK_ROWS consecutive rows of one event. Chunks start at fixed distances from the event's first
 * row, so that sums over them do not depend on the event's place in its batch. */
typedef struct {
    int32_t first_row, rows, event;
} td_row_chunk;

enum { TD_CHUNK_ROWS = 128 };

/* BatchNorm on each event's own mean and variance, then an activation, in place. */
typedef struct {
    const td_row_chunk *chunks;
    const int32_t *event_chunks; /* [events + 1]: offsets into `chunks` */
    int stride;                  /* the padded width of a row of `values` */
    float epsilon;
    const float *scale, *shift;
    td_activation activation;
    float *values;
    float *chunk_moments; /* [chunks][2][stride]: mean, sum of squared deviations */
    float *event_moments; /* [events][2][stride]: mean, scale / standard deviation */
} td_event_norm_args;

typedef struct {
    const float *logits; /* in column 0 of padded rows */
    bool undirected;     /* rows 2i and 2i + 1 are then edge i and its reverse */
    float *scores;
} td_score_args;

#endif
