/* A graph network, compiled from the stages in a model.json into steps over a few reused buffers. */
#ifndef TD_SRC_NETWORK_NETWORK_H
#define TD_SRC_NETWORK_NETWORK_H

#include "common/arena.h"
#include "src/core/model.h"
#include "src/core/safetensors.h"
#include "src/device/device.h"

typedef enum { TD_NODES, TD_EDGES } td_domain;

enum { TD_NO_VALUE = -1, TD_NODE_FEATURES_VALUE, TD_EDGE_FEATURES_VALUE };

/* An array with a row for each node or edge. */
typedef struct {
    td_domain domain;
    int width;
    int buffer; /* the first value to use the same memory */
} td_value;

/* A stage, and then perhaps BatchNorm on each event's own statistics. Step i makes value i + 2. */
typedef struct {
    td_stage stage;
    int inputs[TD_MAX_TERMS];
    /* Each of these may be TD_NO_VALUE. */
    int edge_weights[TD_MAX_TERMS], residual;
    int parts[2]; /* the source's and the target's */
    struct {
        const float *scale, *shift; /* NULL for none */
        td_activation activation;
    } event_norm;
} td_step;

typedef struct {
    td_feature_settings features;
    td_precision precision;
    td_precision gpu_precision; /* the same, or a half precision that stands in for FP32 */
    td_fixed_format fixed;      /* if that is its precision */
    float trained_field;        /* tesla, or 0 if it is not known */
    bool undirected, overwrites_strip_endcap;
    bool is_embedding; /* it then has no edges, and ends in a value for each node */
    td_step *steps;
    td_step *gpu_steps; /* the same steps, with weights rounded to `gpu_precision` */
    td_value *values;
    int step_count;
    td_arena memory; /* holds all of the above that is not inline */
} td_network;

static inline int td_step_output(int step)
{
    return step + TD_EDGE_FEATURES_VALUE + 1;
}

/* Fills in a zeroed network from settings and the weights that they name, which are relative to `folder` of
 * the model, or to the model itself if that is NULL. Call td_network_release afterwards, even on failure. */
td_code td_network_load(td_network *network, td_model *model, const char *folder, json_t *settings,
                        td_error *error);
static inline const td_value *td_network_output(const td_network *network)
{
    return &network->values[td_step_output(network->step_count - 1)];
}

/* Fills in the steps of a zeroed network whose features and precisions are set. Call td_network_release
 * afterwards, even on failure. */
td_code td_network_compile(td_network *network, json_t *stages, json_t *mlps, const td_safetensors *weights,
                           td_error *error);
/* Gives each value a buffer, reusing those whose values will not be read again. */
void td_network_assign_buffers(td_network *network);
void td_network_release(td_network *network);

/* A network's weights on one device. */
typedef struct td_placed_network td_placed_network;

/* Call td_network_evict afterwards, even on failure. */
td_code td_network_place(const td_network *network, td_device *device, td_placed_network **placed,
                         td_error *error);
void td_network_evict(const td_network *network, td_device *device, td_placed_network *placed);

/* The graphs of a batch as one graph. For an undirected network, edge 2i + 1 is the reverse of edge 2i. */
typedef struct {
    size_t event_count;
    const int32_t *first_row[2]; /* host memory, by domain: event_count + 1 offsets */
    /* Device memory. */
    const float *node_features; /* unscaled */
    const int32_t *region;      /* if the network overwrites strip-endcap features */
    td_graph edges;             /* from td_list_edges; an embedding needs none */
    td_field_change field_change;
} td_graph_batch;

/* Adds each node's lists of edges, in the lane's scratch. */
td_graph td_list_edges(td_lane *lane, const int32_t *source, const int32_t *target, int32_t nodes,
                       int32_t edges);
/* Gives each event with a node over TD_MAX_DEGREE its error. If there is one, returns true, and the batch
 * must be made again without its edges. It waits only if an event has that many in all. */
bool td_refuse_hubs(td_lane *lane, td_event *const *events, const td_graph_batch *batch);
/* Fills `values` with the scaled node features, then the edge features, in padded rows. */
void td_compute_features(td_lane *lane, const td_feature_settings *settings, const td_graph_batch *batch,
                         float *const values[2]);

/* Queues the whole network, and returns the scores in the lane's scratch: one for each edge or pair of edges.
 * An embedding returns its last value, in padded rows. */
float *td_network_run(const td_network *network, const td_placed_network *placed, td_lane *lane,
                      const td_graph_batch *batch);

#endif
