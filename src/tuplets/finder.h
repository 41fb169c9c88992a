/* Finds pixel tracks as CMS's Patatrack does. It joins hits into doublets, links those into chains called
 * n-tuplets, fits each chain, and resolves the ambiguities. docs/reference/pixel-tracks.md describes it. */
#ifndef TD_SRC_TUPLETS_FINDER_H
#define TD_SRC_TUPLETS_FINDER_H

#include "src/fit/fitter.h"
#include "src/seeds/seeder.h"
#include "src/tuplets/pairs.h"

typedef struct {
    td_seeder seeder; /* only its binning of hits and its search for doublets are used */
    td_layer_pairs pairs;
    td_tuplet_layer layers[TD_MAX_LAYERS]; /* one for each of `pairs.layers` */
    td_tuplet_cuts cuts;
    double max_work, max_work_per_hit; /* an event that needs more than either allows is refused */
} td_tuplet_finder;

/* Fills in a zeroed finder from a model's settings. The detector must outlast it. Call
 * td_tuplet_finder_release afterwards, even on failure. */
td_code td_tuplet_finder_load(td_tuplet_finder *finder, const td_detector *detector, json_t *settings,
                              td_error *error);
void td_tuplet_finder_release(td_tuplet_finder *finder);

/* A finder's tables on one device. */
typedef struct {
    void *seeder, *layers, *pairs;
} td_placed_tuplet_finder;

/* Fills in a zeroed `placed`. Call td_tuplet_finder_evict afterwards, even on failure. */
td_code td_tuplet_finder_place(const td_tuplet_finder *finder, td_device *device,
                               td_placed_tuplet_finder *placed, td_error *error);
void td_tuplet_finder_evict(td_device *device, td_placed_tuplet_finder *placed);

/* Finds and fits a batch's tracks, and leaves them in the lane's scratch for td_fitter_deliver. `geometry` is
 * from td_fitter_geometry. An event that needs too much work gets its own error. Returns a failure of the
 * whole batch. */
td_code td_tuplet_finder_run(const td_tuplet_finder *finder, const td_placed_tuplet_finder *placed,
                             const td_fit_geometry *geometry, td_lane *lane, td_event *const *events,
                             const td_hit_batch *hits, td_fitted_tracks *tracks);

#endif
