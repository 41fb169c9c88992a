/* Works out a seeder's layers and cuts from a detector and a goal. docs/reference/planning.md has the method.
 */
#ifndef TD_SRC_ANALYSIS_PLANNING_PLANNER_H
#define TD_SRC_ANALYSIS_PLANNING_PLANNER_H

#include "src/analysis/planning/request.h"

typedef struct {
    json_t *seeding; /* the seeder's settings, without those that the request overrides */
    td_plan_score score;
    bool truth_has_no_target; /* the given events have truth, but no particle in it meets the goal */
    bool is_reached;          /* the plan has the goal's efficiency on the trial events */
} td_plan;

/* Plans a seeder. The same request always gives the same plan. Missing the goal is not a failure: see
 * `is_reached`. The caller releases `plan->seeding` with json_decref. On failure it is NULL. */
td_code td_plan_seeding(const td_plan_request *request, td_plan *plan, td_error *error);

#endif
