/* Track following: a combinatorial Kalman filter extends each seed through the detector's layers, and a
 * contest picks among the results. The winners are candidates for the fit. docs/reference/ftf.md describes
 * it. */
#ifndef TD_SRC_FOLLOWING_FOLLOWER_H
#define TD_SRC_FOLLOWING_FOLLOWER_H

#include "src/fit/fitter.h"
#include "src/seeds/seeder.h"

/* The follower's settings. It owns nothing, so it needs no release. */
typedef struct {
    td_follow_cuts cuts;
    td_follow_layer layers[TD_MAX_LAYERS]; /* all of the detector's, in its order */
    int layer_count;
    bool drops_shared_hits; /* set by its owner: a hit then stays on the heaviest of its tracks alone */
} td_follower;

/* Fills in a follower from a model's "following", or with the defaults if `settings` is NULL. `seeder` is the
 * loaded seeder whose seeds it will follow. */
td_code td_follower_load(td_follower *follower, const td_seeder *seeder, json_t *settings, td_error *error);

/* The tables that following reads on one device. Both are borrowed. */
typedef struct {
    const td_follow_layer *layers;   /* device: a copy of the follower's, which the caller makes */
    const td_fit_geometry *geometry; /* from td_fitter_geometry */
} td_placed_follower;

/* Follows a batch's seeds, and waits for the lane. The seeder must have `gives_batch_rows` set. The
 * candidates are in the lane's scratch. An event that needs too much work gets its own error. Returns a
 * failure of the whole batch. */
td_code td_follower_run(const td_follower *follower, td_placed_follower placed, td_lane *lane,
                        td_event *const *events, const td_hit_batch *hits, const td_found_seeds *seeds,
                        td_candidates *candidates);

#endif
