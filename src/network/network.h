/* A graph network, compiled from the stages in a model.json into steps over a few reused buffers. */
#ifndef TD_SRC_NETWORK_NETWORK_H
#define TD_SRC_NETWORK_NETWORK_H

#include "common/arena.h"
#include "src/device/device.h"

typedef enum { TD_NODES, TD_EDGES } td_domain;

enum { TD_NO_VALUE = -1, TD_NODE_FEATURES_VALUE, TD_EDGE_FEATURES_VALUE };

/* The strip-endcap overwrite needs this many node features: four of a hit, and four of each of its two
 * clusters. */
enum { TD_STRIP_ENDCAP_FEATURES = 12 };

/* What a model may give as its "precision" and its "gpu_precision", by td_precision. Each ends with NULL. */
extern const char *const td_precision_names[], *const td_gpu_precision_names[];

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

static inline const td_value *td_network_output(const td_network *network)
{
    return &network->values[td_step_output(network->step_count - 1)];
}

static inline void td_network_release(td_network *network)
{
    td_arena_clear(&network->memory);
}

#endif
