/* Triplet seeding, from a model's settings to seeds in device memory. */
#ifndef TD_SRC_SEEDING_SEEDER_H
#define TD_SRC_SEEDING_SEEDER_H

#include "src/detector.h"
#include "src/device/device.h"
#include "src/model.h"

typedef struct {
    td_detector *detector;
    td_seed_cuts cuts;
    float max_z0, max_eta;
    float z0_margin, eta_margin; /* added to those and to a region of interest, for resolution */
    int max_hits;
    td_seed_layer layers[TD_MAX_LAYERS]; /* those that it uses */
    int layer_count;
    int16_t *layer_index; /* as the detector's index, but into `layers` */
} td_seeder;

/* Fills in a zeroed seeder. Call td_seeder_release afterwards, even on failure. */
td_code td_seeder_load(td_seeder *seeder, td_model *model, json_t *settings, td_error *error);
void td_seeder_release(td_seeder *seeder);

/* Finds the seeds of a batch. The caller sets the detector's and the request's parts of `args`, and gets the
 * outputs in it. Returns the tallies in host scratch, or NULL if the lane has failed. */
const td_seed_tally *td_seeder_run(td_lane *lane, td_seed_args *args);

#endif
