/* Reads one layer of a multilayer perceptron (MLP) from a model's settings and weights. */
#ifndef TD_SRC_NETWORK_MLP_H
#define TD_SRC_NETWORK_MLP_H

#include "kernels/network/stage.h"
#include "src/core/safetensors.h"

enum { TD_MAX_LAYER_WIDTH = 4096 };

extern const char *const td_activation_names[]; /* by td_activation; ends with NULL */

/* A layer as it is stored. Its arrays point into the file of weights, which must outlast it, and have no
 * padding. */
typedef struct {
    int inputs, outputs;
    const float *weight; /* [outputs][inputs] */
    const float *bias;
    bool layer_norm;
    /* One value for each output. The first two are NULL unless the layer is "affine", and the others unless
     * it has "event_norm". */
    const float *scale, *shift, *event_scale, *event_shift;
    td_activation activation;
} td_mlp_layer;

/* Reads layer `index` of the MLP named `mlp`, whose tensors have names such as MLP.INDEX.weight. Fails if one
 * is missing or not finite, or if the layer does not take `inputs` values. */
td_code td_mlp_layer_read(const char *mlp, size_t index, json_t *settings, const td_safetensors *weights,
                          int inputs, td_mlp_layer *layer, td_error *error);

#endif
