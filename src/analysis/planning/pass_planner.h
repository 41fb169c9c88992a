/* Plans the passes of an all_tracks model, one after another, each on the hits that those before it leave. */
#ifndef TD_SRC_ANALYSIS_PLANNING_PASS_PLANNER_H
#define TD_SRC_ANALYSIS_PLANNING_PASS_PLANNER_H

#include "src/analysis/planning/request.h"

/* As td_make_plan, for zeroed plans. `near` gets the plan that the goal would have without its max_radius,
 * which is the first passes of `plan`. It may be NULL. The caller releases the settings of both, even on
 * failure. */
td_code td_plan_passes(const td_plan_request *request, td_plan *plan, td_plan *near, td_error *error);

#endif
