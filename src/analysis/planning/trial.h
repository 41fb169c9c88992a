/* Runs a seeder on the sample, and counts what it finds and what that costs. */
#ifndef TD_SRC_ANALYSIS_PLANNING_TRIAL_H
#define TD_SRC_ANALYSIS_PLANNING_TRIAL_H

#include "src/analysis/planning/sample.h"

/* The score's cost is only that of the seeder's counted work. */
td_code td_try_seeder(const td_seeder *seeder, const td_sample *sample, td_lane *lane, td_plan_score *score,
                      td_error *error);

#endif
