/* Reads a network from a model's settings and its file of weights. */
#ifndef TD_SRC_NETWORK_LOAD_H
#define TD_SRC_NETWORK_LOAD_H

#include "src/core/model.h"
#include "src/network/network.h"

/* Fills in a network that is zeroed, except perhaps for `is_embedding`. The file of weights that `settings`
 * names is sought in `folder`, which is relative to the model's own, or in the model's own if that is NULL.
 * Call td_network_release afterwards, even on failure. */
td_code td_network_load(td_network *network, td_model *model, const char *folder, json_t *settings,
                        td_error *error);

#endif
