/* Runs a network in fixed point, where every weight and value is an integer "word", as on an FPGA.
 * docs/reference/networks.md describes the arithmetic. */
#ifndef TD_SRC_NETWORK_FIXED_H
#define TD_SRC_NETWORK_FIXED_H

#include <jansson.h>

#include "src/network/network.h"

/* Reads a model's "fixed_point", or gives the defaults if `settings` is NULL. The format's tables of
 * activations are left NULL until td_fixed_place. */
td_code td_fixed_format_read(json_t *settings, td_fixed_format *format, td_error *error);

/* A network's words and tables on one device. */
typedef struct td_placed_fixed td_placed_fixed;

/* Rounds the network's weights to words, and copies them to a device. Call td_fixed_evict on `*placed`
 * afterwards, even on failure. */
td_code td_fixed_place(const td_network *network, td_device *device, td_placed_fixed **placed,
                       td_error *error);

/* Frees the words on the device, and `placed` itself. Accepts NULL. */
void td_fixed_evict(td_device *device, td_placed_fixed *placed);

/* Takes a workspace from the lane's scratch that serves every step in turn. `rows` is the most nodes or edges
 * that a step will have. */
int32_t *td_fixed_workspace(const td_placed_fixed *placed, td_lane *lane, int64_t rows);

/* Queues the step with index `step`, on the inputs and output that `arrays` names. */
void td_fixed_run_step(const td_placed_fixed *placed, td_lane *lane, int step, const td_stage_args *arrays,
                       int32_t *workspace);

/* Queues the turning of the last step's logits into `count` scores. */
void td_fixed_run_scores(const td_placed_fixed *placed, td_lane *lane, const td_score_args *arrays,
                         int64_t count);

#endif
