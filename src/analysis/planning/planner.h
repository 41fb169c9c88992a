/* Works out a finder's layers and cuts from a detector and a goal. docs/reference/planning.md has the method.
 */
#ifndef TD_SRC_ANALYSIS_PLANNING_PLANNER_H
#define TD_SRC_ANALYSIS_PLANNING_PLANNER_H

#include "src/analysis/planning/request.h"

/* Plans a finder. The same request always gives the same plan. Missing the goal is not a failure: see
 * `is_reached`. The caller releases `plan->settings` with json_decref. On failure it is NULL. */
td_code td_make_plan(const td_plan_request *request, td_plan *plan, td_error *error);

#endif
