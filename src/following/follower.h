/* Track following: from seeds to candidates for the fit, by a combinatorial Kalman filter. */
#ifndef TD_SRC_FOLLOWING_FOLLOWER_H
#define TD_SRC_FOLLOWING_FOLLOWER_H

#include "src/fit/fitter.h"
#include "src/seeds/seeder.h"

typedef struct {
    td_follow_cuts cuts;
    td_follow_layer layers[TD_MAX_LAYERS];
    int layer_count;
} td_follower;

/* `settings` is a model's "following", or NULL. */
td_code td_follower_load(td_follower *follower, const td_seeder *seeder, json_t *settings, td_error *error);

/* What is on the device. */
typedef struct {
    const td_follow_layer *layers;
    const td_fit_geometry *geometry; /* host memory: the fitter's */
} td_placed_follower;

/* `seeds` name rows of the batch. An event that needs too much work gets its own error. */
td_code td_follower_run(const td_follower *follower, td_placed_follower placed, td_lane *lane,
                        td_event *const *events, const td_hit_batch *hits, const td_found_seeds *seeds,
                        td_candidates *candidates);

#endif
