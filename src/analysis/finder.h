/* Runs the stages of ftf_tracks, or only its seeder, on a detector and settings that are in no file yet. */
#ifndef TD_SRC_ANALYSIS_FINDER_H
#define TD_SRC_ANALYSIS_FINDER_H

#include "src/datasets/labelled.h"
#include "src/following/follower.h"

/* A CPU and a lane on it, which any number of finders may use in turn. */
typedef struct {
    td_device *device;
    td_lane *lane;
} td_workbench;

/* Opens a zeroed workbench. Call td_workbench_close afterwards, even on failure. */
td_code td_workbench_open(td_workbench *bench, td_error *error);
void td_workbench_close(td_workbench *bench);

typedef struct {
    td_lane *lane;
    td_seeder seeder;
    td_follower follower;
    td_fitter fitter;
    void *placed_seeder;
    td_placed_fitter *placed_fitter; /* NULL if it only seeds */
} td_finder;

/* Opens a zeroed finder. `settings` has the sections "seeding", "following" and "fit" of a model. Without
 * "following", it only seeds. Call td_finder_close afterwards, even on failure. */
td_code td_finder_open(td_finder *finder, const td_workbench *bench, const td_detector *detector,
                       json_t *settings, td_error *error);
void td_finder_close(td_finder *finder);

/* What a finder made of one event. */
typedef struct {
    td_tensor inputs[TD_HIT_TENSORS];
    td_event event;       /* it has the track columns and weights; or an error, and then no seeds */
    const int32_t *seeds; /* [seed_count][3]: rows, which last until the workbench's next run */
    int64_t seed_count;
    double work; /* of seeding and following, in the seeder's combinations */
} td_findings;

/* Searches the hits about a beam spot. Refusing the event is not a failure. Call td_event_release on
 * `found->event` afterwards, even on failure. */
td_code td_finder_run(const td_finder *finder, const td_hit_columns *hits, const float beam[3],
                      td_findings *found, td_error *error);

#endif
