/* A trial: runs a finder on the planner's sample, and counts what it finds and what that costs. */
#ifndef TD_SRC_ANALYSIS_PLANNING_TRIAL_H
#define TD_SRC_ANALYSIS_PLANNING_TRIAL_H

#include "src/analysis/finder.h"
#include "src/analysis/planning/sample.h"

/* The "min_weight" for following in a trial. Nearly all tracks that are lighter are fakes. */
#define TD_LEAST_TRIAL_WEIGHT (-16.0)

/* The row of a hit of the particle that made more than half of the hits, or -1. */
int32_t td_find_majority(const td_trial_event *event, const int32_t *rows, int count);

/* Fills in `score`. Its `cost` covers only the work that the seeder counts, without overheads or following.
 * If the finder follows its seeds, the score is that of the tracks above a weight that is chosen here to keep
 * their fakes within the goal's limit. */
td_code td_try_finder(const td_finder *finder, const td_sample *sample, const td_goal *goal,
                      td_plan_score *score, td_error *error);

#endif
