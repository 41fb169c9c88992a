/* A stage is one MLP over every node or every edge of a batch:
 *
 *     the row's terms, side by side --> layer 0 (+ source_part[source] + target_part[target]) --> layer 1 ...
 *
 * Its input is built a tile at a time and never stored. Every array of rows is FP32, with rows padded to
 * TD_PADDED(width) floats, unless it is packed; the padding is finite, and meets only zero weights. */
#ifndef TD_KERNELS_NETWORK_STAGE_H
#define TD_KERNELS_NETWORK_STAGE_H

#include <stdbool.h>
#include <stdint.h>

#include "kernels/graph.h"

enum { TD_MAX_TERMS = 16, TD_MAX_STAGE_LAYERS = 16 };

#define TD_PADDED(width) (((width) + 15) / 16 * 16)
/* Packed rows are BF16, in an order of the device's own. Only some padded widths can be packed. */
#define TD_CAN_PACK(stride) ((stride) % 32 == 0)
#define TD_ROW_FLOATS(stride, packs) ((packs) && TD_CAN_PACK(stride) ? (stride) / 2 : (stride))
#define TD_LAYER_NORM_EPSILON 1e-5F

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
    /* For an edge, from its two nodes. */
    TD_TERM_SOURCE, /* these two only in fixed point: otherwise they are node parts */
    TD_TERM_TARGET,
    TD_TERM_PRODUCT,
    TD_TERM_ABS_DIFF,
    TD_TERM_RATIO,
    /* For a node, over its edges in the caller's order; 0 if it has none. */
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
    /* For an unpacked TD_TERM_VALUE: a fused stage multiplies what rounding left over too, which doubles the
     * term's bits. Other drivers ignore it. */
    bool keeps_remainder;
} td_term;

/* activation(norm(input * weight + bias) * scale + shift). Vectors have TD_PADDED(width) entries. */
typedef struct {
    int depth; /* rows of `weight`: the padded widths of the terms, or of the layer before */
    int width; /* outputs, without padding */
    const float
        *weight; /* [depth][TD_PADDED(width)], zero in all padding, already rounded to the precision */
    const float *bias;
    const float *scale, *shift; /* both NULL for none */
    /* LayerNorm's mean is folded into the weights, so what is left is to divide by the root mean square. */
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

typedef struct {
    int64_t rows;
    td_graph graph;
    const float *inputs[TD_MAX_TERMS];       /* by term */
    const float *edge_weights[TD_MAX_TERMS]; /* for TD_TERM_WEIGHTED: column 0 of padded rows */
    /* By node, as wide as layer 0: its product with each end's state, computed once a node. Both or neither.
     */
    const float *source_part, *target_part;
    const float *residual; /* added to the last layer's results, or NULL */
    float *output;         /* may be an input of the same padded width that only TD_TERM_VALUE terms read */
    bool packs;            /* every array that can be is packed. There is then no residual */
} td_stage_args;

/* The width to which a GPU pads the layers to run the stage as one kernel, or 0 if it cannot. */
static inline int td_fused_width(const td_stage *stage)
{
    enum { LEAST = 32, MOST = 128 };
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
