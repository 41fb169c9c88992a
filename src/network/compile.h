/* Turns the stages that a model lists into the steps that a device runs. */
#ifndef TD_SRC_NETWORK_COMPILE_H
#define TD_SRC_NETWORK_COMPILE_H

#include "src/core/safetensors.h"
#include "src/network/network.h"

/* Fills in the steps and values of a network whose features and precisions are set. `stages` and `mlps` are
 * the model's settings of those names. The weights are copied. Call td_network_release afterwards, even on
 * failure. */
td_code td_network_compile(td_network *network, json_t *stages, json_t *mlps, const td_safetensors *weights,
                           td_error *error);

#endif
