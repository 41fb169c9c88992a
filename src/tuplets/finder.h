/* Pixel tracks as in CMS's Patatrack, from a model's settings to track columns in device memory. */
#ifndef TD_SRC_TUPLETS_FINDER_H
#define TD_SRC_TUPLETS_FINDER_H

#include "src/fit/fitter.h"
#include "src/seeds/seeder.h"

/* The pairs of layers that doublets may join. */
typedef struct {
    td_layer_pair *cuts;       /* [inner][outer], of the layers below; all zero for two that are not a pair */
    int layers[TD_MAX_LAYERS]; /* those of the detector that are in any pair, in its order */
    int layer_count, longest_path;
} td_layer_pairs;

/* Fills in zeroed pairs from model.json's "layer_pairs". If that is NULL, they join the pixel layers that a
 * straight track within the limits crosses one after another. The caller frees `cuts`, even on failure. */
td_code td_layer_pairs_load(td_layer_pairs *pairs, const td_detector *detector, json_t *list, float max_z0,
                            float max_eta, td_error *error);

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
