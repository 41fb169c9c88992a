/* Runs one pass on the planner's sample, and takes its tracks' hits out of the events. */
#ifndef TD_SRC_ANALYSIS_PLANNING_PASS_TRIAL_H
#define TD_SRC_ANALYSIS_PLANNING_PASS_TRIAL_H

#include "src/analysis/finder.h"
#include "src/analysis/planning/sample.h"

/* What the passes so far have found, over all of the sample's events. */
typedef struct {
    bool *is_found;       /* by target */
    double tracks, work;  /* the work is in the seeder's combinations */
    double judged, fakes; /* of the tracks in events that show fakes */
} td_pass_totals;

/* Sets `*min_weight` to that of the finder or higher, so that `max_fakes` holds for the tracks of all passes
 * so far, and adds the tracks above it to `totals`. If the finder refuses an event, it fails and changes
 * nothing. */
td_code td_try_pass(const td_finder *finder, double max_fakes, td_sample *sample, td_pass_totals *totals,
                    double *min_weight, td_error *error);

#endif
