/* The host's side of the fixed-point precision. */
#ifndef TD_SRC_NETWORK_FIXED_H
#define TD_SRC_NETWORK_FIXED_H

#include <jansson.h>

#include "src/network/network.h"

/* Reads a model's "fixed_point", which may be NULL. The format has no tables yet. */
td_code td_fixed_format_read(json_t *settings, td_fixed_format *format, td_error *error);

typedef struct td_placed_fixed td_placed_fixed;

/* Rounds the stages' weights to words, on the device. Call td_fixed_evict afterwards, even on failure. */
td_code td_fixed_place(const td_network *network, td_device *device, td_placed_fixed **placed,
                       td_error *error);
/* Accepts NULL. */
void td_fixed_evict(td_device *device, td_placed_fixed *placed);

/* Scratch that serves each step in turn, for values with up to `rows` rows. */
int32_t *td_fixed_workspace(const td_placed_fixed *placed, td_lane *lane, int64_t rows);
void td_fixed_run_step(const td_placed_fixed *placed, td_lane *lane, int step, const td_stage_args *arrays,
                       int32_t *workspace);
void td_fixed_run_scores(const td_placed_fixed *placed, td_lane *lane, const td_score_args *arrays,
                         int64_t count);

#endif
