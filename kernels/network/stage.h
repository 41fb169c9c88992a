/* A stage is one MLP over every node or every edge of a batch:
 *
 *     the row's terms, side by side --> layer 0 (+ source_part[source] + target_part[target]) --> layer 1 ...
 *
 * A network is a list of stages, and each device has its own driver for them. A row is one node or edge. A
 * term is one part of the MLP's input, such as a node's state or the sum over its edges. The input is built
 * for a few rows at a time, and never stored.
 *
 * Unless it is packed, an array of rows is FP32, with each row padded to TD_PADDED(width) floats. The padding
 * is finite, and meets only zero weights. */
#ifndef TD_KERNELS_NETWORK_STAGE_H
#define TD_KERNELS_NETWORK_STAGE_H

#include <stdbool.h>
#include <stdint.h>

#include "kernels/graph.h"

enum { TD_MAX_TERMS = 16, TD_MAX_STAGE_LAYERS = 16 };

/* A width, rounded up to the widest CPU vector. */
#define TD_PADDED(width) (((width) + 15) / 16 * 16)
/* Packed rows are BF16, in an order of the device's own, and so take half the room. Only some padded widths
 * can be packed. TD_ROW_FLOATS is the room that a row takes. */
#define TD_CAN_PACK(stride) ((stride) % 32 == 0)
#define TD_ROW_FLOATS(stride, packs) ((packs) && TD_CAN_PACK(stride) ? (stride) / 2 : (stride))
#define TD_LAYER_NORM_EPSILON 1e-5F   /* PyTorch's default */
enum { TD_LEAKY_RELU_DIVISOR = 100 }; /* its slope below zero is 1 over this, as by default in PyTorch */

/* What the operands of matrix products are rounded to. Sums and norms stay FP32, except in
 * fixed point, whose stages go to kernels/network/fixed.h and never to a device's driver. */
typedef enum { TD_PRECISION_FP32, TD_PRECISION_BF16, TD_PRECISION_FP16, TD_PRECISION_FIXED } td_precision;

typedef enum {
    TD_IDENTITY,
    TD_RELU,
    TD_LEAKY_RELU,
    TD_ELU,
    TD_GELU,
    TD_SILU,
    TD_SIGMOID,
    TD_TANH,
} td_activation;

typedef enum {
    TD_TERM_VALUE, /* the row itself */
    /* For an edge, from the values at its two nodes. Only fixed point uses SOURCE and TARGET; other
     * precisions have node parts instead (see td_stage_args). */
    TD_TERM_SOURCE,
    TD_TERM_TARGET,
    TD_TERM_PRODUCT,
    TD_TERM_ABS_DIFF,
    TD_TERM_RATIO,
    /* For a node, over its edges in the graph's order; 0 if it has none. */
    TD_TERM_SUM,
    TD_TERM_MEAN,
    TD_TERM_MAX,
    TD_TERM_MIN,
    TD_TERM_STD,
    TD_TERM_WEIGHTED, /* the sum of each edge's weight times the value at its other end */
} td_term_op;

/* Edges that end at a node, those that start there, or the sum of the two results. */
typedef enum { TD_INCOMING, TD_OUTGOING, TD_BOTH_SIDES } td_side;

typedef struct {
    td_term_op op;
    td_side side;
    int width;
    /* For an unpacked TD_TERM_VALUE. A fused stage also multiplies what rounding to 16 bits left over, which
     * doubles the term's precision. Other drivers ignore this. */
    bool keeps_remainder;
} td_term;

/* One layer: activation(norm(input * weight + bias) * scale + shift). The vectors have TD_PADDED(width)
 * entries. */
typedef struct {
    int depth; /* rows of `weight`: the padded widths of the terms, or of the layer before */
    int width; /* outputs, without padding */
    /* [depth][TD_PADDED(width)], zero in all padding, and already rounded to the stage's precision. */
    const float *weight;
    const float *bias;
    const float *scale, *shift; /* both NULL for none */
    /* Applies LayerNorm. Its mean is folded into the weights, so this only divides by the root mean
     * square. */
    bool normalise;
    td_activation activation;
} td_layer;

typedef struct {
    td_precision precision;
    int term_count; /* may be zero, if the stage has node parts */
    td_term terms[TD_MAX_TERMS];
    int layer_count;
    td_layer layers[TD_MAX_STAGE_LAYERS];
} td_stage;

/* The arrays for one run of a stage, in device memory. */
typedef struct {
    int64_t rows;
    td_graph graph;
    const float *inputs[TD_MAX_TERMS];       /* by term */
    const float *edge_weights[TD_MAX_TERMS]; /* for TD_TERM_WEIGHTED: column 0 of padded rows */
    /* The "node parts" of an edge stage, by node; both are NULL, or neither. Each is the product of a node's
     * state with layer 0's weights for that end of an edge, which is computed once for each node and not for
     * each edge. */
    const float *source_part, *target_part;
    const float *residual; /* added to the last layer's results, or NULL */
    float *output;         /* may be an input of the same padded width that only TD_TERM_VALUE terms read */
    bool packs;            /* every array that can be packed is; there must then be no residual */
} td_stage_args;

/* The width to which a GPU pads the layers to run the whole stage as one "fused" kernel, or 0 if it
 * cannot. */
static inline int td_fused_width(const td_stage *stage)
{
    enum { LEAST = 32, MOST = 128 }; /* a wider layer's sums would not fit in registers */
    for (int i = 0; i < stage->term_count; i++) {
        const td_term_op op = stage->terms[i].op;
        if (op != TD_TERM_VALUE && op != TD_TERM_SUM && op != TD_TERM_MEAN && op != TD_TERM_WEIGHTED)
            return 0;
    }
    int width = LEAST;
    for (int i = 0; i < stage->layer_count; i++)
        while (width < stage->layers[i].width)
            width *= 2;
    return stage->precision != TD_PRECISION_FP32 && width <= MOST ? width : 0;
}

#endif
