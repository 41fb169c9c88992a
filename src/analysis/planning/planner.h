/* Works out a finder's layers and cuts from a detector and a goal. docs/reference/planning.md has the method.
 */
#ifndef TD_SRC_ANALYSIS_PLANNING_PLANNER_H
#define TD_SRC_ANALYSIS_PLANNING_PLANNER_H

#include "src/analysis/planning/request.h"

typedef struct {
    json_t *settings; /* "seeding", and "following" if it follows; without what the request overrides */
    td_plan_score score;
    bool truth_has_no_target; /* the given events have truth, but no particle in it meets the goal */
    bool is_reached;          /* the plan's seeds have the goal's efficiency on the trial events */
} td_plan;

/* Plans a finder. The same request always gives the same plan. Missing the goal is not a failure: see
 * `is_reached`. The caller releases `plan->settings` with json_decref. On failure it is NULL. */
td_code td_make_plan(const td_plan_request *request, td_plan *plan, td_error *error);

#endif
