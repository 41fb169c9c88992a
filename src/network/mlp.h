/* Reads one layer of an MLP from a model's settings and weights. */
#ifndef TD_SRC_NETWORK_MLP_H
#define TD_SRC_NETWORK_MLP_H

#include "kernels/network/stage.h"
#include "src/core/safetensors.h"

enum { TD_MAX_LAYER_WIDTH = 4096 };

extern const char *const td_activation_names[]; /* by td_activation; ends with NULL */

/* Its arrays point into the weights file, and have no padding. */
typedef struct {
    int inputs, outputs;
    const float *weight; /* [outputs][inputs] */
    const float *bias;
    bool layer_norm;
    const float *scale, *shift, *event_scale, *event_shift; /* NULL where absent */
    td_activation activation;
} td_mlp_layer;

/* `inputs` is the width that the layer must take. */
td_code td_mlp_layer_read(const char *mlp, size_t index, json_t *settings, const td_safetensors *weights,
                          int inputs, td_mlp_layer *layer, td_error *error);

#endif
