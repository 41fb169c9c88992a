/* A graph network in its compiled form. A model lists "stages", each an MLP applied to every node or every
 * edge. They are compiled into "steps", which a device runs in order, and each step makes one "value". load.h
 * makes a network, and run.h runs it. docs/reference/networks.md has the format. */
#ifndef TD_SRC_NETWORK_NETWORK_H
#define TD_SRC_NETWORK_NETWORK_H

#include "common/arena.h"
#include "src/device/device.h"

/* What the rows of a value stand for. */
typedef enum { TD_NODES, TD_EDGES } td_domain;

/* The first two values are the network's inputs. Those of the steps follow. */
enum { TD_NO_VALUE = -1, TD_NODE_FEATURES_VALUE, TD_EDGE_FEATURES_VALUE };

/* The strip-endcap overwrite needs this many node features: four of a hit, and four of each of its two
 * clusters. */
enum { TD_STRIP_ENDCAP_FEATURES = 12 };

/* What a model may give as its "precision", "gpu_precision" and "cpu_precision", by td_precision. Each ends
 * with NULL. */
extern const char *const td_precision_names[], *const td_gpu_precision_names[],
                                                   *const td_cpu_precision_names[];

/* An array with a row for each node or edge. */
typedef struct {
    td_domain domain;
    int width;  /* numbers in a row, without padding */
    int buffer; /* values share memory: this is the index of the first that uses the same */
} td_value;

/* One pass over the nodes or edges: some layers, and then perhaps BatchNorm by each event's own statistics.
 * Its ints are indices into the network's values. */
typedef struct {
    td_stage stage;
    int inputs[TD_MAX_TERMS];       /* the value that each of the stage's terms reads */
    int edge_weights[TD_MAX_TERMS]; /* the value that weighs each term, or TD_NO_VALUE */
    int residual;                   /* the value that is added to the result, or TD_NO_VALUE */
    /* The first layer's products with the inputs at an edge's source and at its target, which earlier steps
     * have worked out once for each node; or TD_NO_VALUE. */
    int parts[2];
    struct {
        const float *scale, *shift; /* NULL if the step has no BatchNorm */
        td_activation activation;
    } event_norm;
    float drop_below; /* if above 0, the step ends a gate (gate.h): its result is a logit for each edge */
} td_step;

typedef struct {
    td_feature_settings features;
    td_precision precision;
    td_precision gpu_precision;   /* on tensor cores: the same, or a half precision in place of FP32 */
    td_precision cpu_precision;   /* likewise, on a CPU with BF16 instructions */
    td_fixed_format fixed;        /* used only if the precision is fixed point */
    float trained_field;          /* tesla: the field of its training events, or 0 if that is not known */
    bool undirected;              /* each edge is run both ways, for one score */
    bool overwrites_strip_endcap; /* it replaces the cluster features of ITk's strip end-cap hits */
    bool is_embedding;            /* it has no edges, and its result is a point for each node */
    td_step *steps;
    td_step *gpu_steps, *cpu_steps; /* the same steps, with weights rounded to those precisions */
    td_value *values;
    int step_count;
    td_arena memory; /* owns the steps, the values and the weights */
} td_network;

/* The index of the value that a step makes. */
static inline int td_step_output(int step)
{
    return step + TD_EDGE_FEATURES_VALUE + 1;
}

/* The value that the last step makes. */
static inline const td_value *td_network_output(const td_network *network)
{
    return &network->values[td_step_output(network->step_count - 1)];
}

/* Whether every device runs it in FP32, so that their scores agree closely. */
static inline bool td_is_always_fp32(const td_network *network)
{
    return network->gpu_precision == TD_PRECISION_FP32 && network->cpu_precision == TD_PRECISION_FP32;
}

/* Frees what a network owns, but not the struct. Accepts a zeroed one. */
void td_network_release(td_network *network);

#endif
