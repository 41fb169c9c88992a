/* Runs a seeder on the sample, and counts what it finds and what that costs. */
#ifndef TD_SRC_PLANNING_TRIAL_H
#define TD_SRC_PLANNING_TRIAL_H

#include "src/planning/sample.h"

/* The score's cost leaves out the cover's overhead. An event that the seeder refuses has no seeds. */
td_code td_try_seeder(const td_seeder *seeder, const td_sample *sample, td_lane *lane, td_plan_score *score,
                      td_error *error);

#endif
