/* Works out a seeder's layers and cuts from a detector and a goal. docs/reference/planning.md has the method.
 */
#ifndef TD_SRC_ANALYSIS_PLANNING_PLANNER_H
#define TD_SRC_ANALYSIS_PLANNING_PLANNER_H

#include "src/analysis/planning/request.h"

typedef struct {
    json_t *seeding; /* the seeder's settings, without the typed ones */
    td_plan_score score;
    bool truth_has_no_target; /* the given events have truth, but no target */
    bool is_reached;          /* the goal's efficiency */
} td_plan;

/* The same request always gives the same plan. The caller releases `plan->seeding`, which is NULL on failure.
 */
td_code td_plan_seeding(const td_plan_request *request, td_plan *plan, td_error *error);

#endif
