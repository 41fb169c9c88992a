/* Reads a network from a model's settings and its file of weights. */
#ifndef TD_SRC_NETWORK_LOAD_H
#define TD_SRC_NETWORK_LOAD_H

#include "src/core/model.h"
#include "src/network/network.h"

/* Fills in a zeroed network from settings and the weights that they name, which are relative to `folder` of
 * the model, or to the model itself if that is NULL. Call td_network_release afterwards, even on failure. */
td_code td_network_load(td_network *network, td_model *model, const char *folder, json_t *settings,
                        td_error *error);

#endif
