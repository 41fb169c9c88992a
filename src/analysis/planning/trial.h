/* A trial: runs a seeder on the planner's sample, and counts what it finds and what that costs. */
#ifndef TD_SRC_ANALYSIS_PLANNING_TRIAL_H
#define TD_SRC_ANALYSIS_PLANNING_TRIAL_H

#include "src/analysis/planning/sample.h"

/* Fills in `score`. Its `cost` covers only the work that the seeder counts, without overheads or following.
 * `lane` must be a CPU's, since the seeds are read where they lie. */
td_code td_try_seeder(const td_seeder *seeder, const td_sample *sample, td_lane *lane, td_plan_score *score,
                      td_error *error);

#endif
