#include "src/network/mlp.h"

#include <stdio.h>

#include "src/core/event.h"
#include "src/core/settings.h"

const char *const td_activation_names[] = {"identity", "relu",    "leaky_relu", "elu", "gelu",
                                           "silu",     "sigmoid", "tanh",       NULL};

typedef struct {
    const td_safetensors *weights;
    const char *mlp;
    size_t index;
} layer_name;

static td_code find_tensor(layer_name layer, const char *part, int rank, const td_tensor **found,
                           td_error *error)
{
    char name[256];
    snprintf(name, sizeof name, "%s.%zu.%s", layer.mlp, layer.index, part);
    const td_tensor *tensor = *found = td_tensor_find(layer.weights->tensors, layer.weights->count, name);
    if (!tensor)
        return td_fail(error, TD_INVALID_ARGUMENT, "the weights have no tensor '%s'", name);
    if (tensor->dtype != TD_FP32 || tensor->rank != rank)
        return td_fail(error, TD_INVALID_ARGUMENT, "tensor '%s' must be F32, of rank %d", name, rank);
    if (td_find_nonfinite(tensor->data, td_tensor_elements(tensor)) >= 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "tensor '%s' holds a NaN or an infinite value", name);
    return TD_OK;
}

static td_code find_vector(layer_name layer, const char *part, int length, const float **values,
                           td_error *error)
{
    const td_tensor *tensor = NULL;
    TD_TRY(find_tensor(layer, part, 1, &tensor, error));
    if (tensor->shape[0] != length)
        return td_fail(error, TD_INVALID_ARGUMENT, "tensor '%s' must have %d values, one for each output",
                       tensor->name, length);
    *values = tensor->data;
    return TD_OK;
}

td_code td_mlp_layer_read(const char *mlp, size_t index, json_t *settings, const td_safetensors *weights,
                          int inputs, td_mlp_layer *layer, td_error *error)
{
    *layer = (td_mlp_layer){.inputs = inputs};
    bool affine = false, event_norm = false;
    const td_setting fields[] = {
        {"layer_norm", TD_SETTING_BOOL, &layer->layer_norm},
        {"affine", TD_SETTING_BOOL, &affine},
        {"event_norm", TD_SETTING_BOOL, &event_norm},
        {"activation", TD_SETTING_CHOICE, &layer->activation, .choices = td_activation_names},
    };
    if (td_settings_read(settings, fields, TD_COUNT(fields), error) != TD_OK)
        return td_error_context(error, "layer %zu of '%.100s'", index, mlp);

    const layer_name name = {weights, mlp, index};
    const td_tensor *weight = NULL;
    TD_TRY(find_tensor(name, "weight", 2, &weight, error));
    if (weight->shape[0] < 1 || weight->shape[0] > TD_MAX_LAYER_WIDTH || weight->shape[1] != inputs)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "tensor '%s' must have %d columns, one for each input, and 1 to %d rows", weight->name,
                       inputs, TD_MAX_LAYER_WIDTH);
    layer->weight = weight->data;
    layer->outputs = (int)weight->shape[0];
    TD_TRY(find_vector(name, "bias", layer->outputs, &layer->bias, error));
    if (affine) {
        TD_TRY(find_vector(name, "scale", layer->outputs, &layer->scale, error));
        TD_TRY(find_vector(name, "shift", layer->outputs, &layer->shift, error));
    }
    if (event_norm) {
        TD_TRY(find_vector(name, "event_scale", layer->outputs, &layer->event_scale, error));
        TD_TRY(find_vector(name, "event_shift", layer->outputs, &layer->event_shift, error));
    }
    return TD_OK;
}
