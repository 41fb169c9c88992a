/* Pixel tracks as in CMS's Patatrack, from a model's settings to track columns in device memory. */
#ifndef TD_SRC_TUPLETS_FINDER_H
#define TD_SRC_TUPLETS_FINDER_H

#include "src/fit/fitter.h"
#include "src/seeds/seeder.h"
#include "src/tuplets/pairs.h"

typedef struct {
    td_seeder seeder; /* for its binning and its search */
    td_layer_pairs pairs;
    td_tuplet_layer layers[TD_MAX_LAYERS];
    td_tuplet_cuts cuts;
    double max_work, max_work_per_hit;
} td_tuplet_finder;

/* Fills in a zeroed finder. The detector must outlast it. Call td_tuplet_finder_release, even on failure. */
td_code td_tuplet_finder_load(td_tuplet_finder *finder, const td_detector *detector, json_t *settings,
                              td_error *error);
void td_tuplet_finder_release(td_tuplet_finder *finder);

/* Its parts in device memory. */
typedef struct {
    void *seeder, *layers, *pairs;
} td_placed_tuplet_finder;

/* Fills in a zeroed `placed`. Evict it after a failure too. */
td_code td_tuplet_finder_place(const td_tuplet_finder *finder, td_device *device,
                               td_placed_tuplet_finder *placed, td_error *error);
void td_tuplet_finder_evict(td_device *device, td_placed_tuplet_finder *placed);

/* Leaves the tracks in the lane's scratch. An event that needs too much work gets its own error. */
td_code td_tuplet_finder_run(const td_tuplet_finder *finder, const td_placed_tuplet_finder *placed,
                             const td_fit_geometry *geometry, td_lane *lane, td_event *const *events,
                             const td_hit_batch *hits, td_fitted_tracks *tracks);

#endif
