/* What the commands that plan share: the options for a goal, and writing and reporting a plan. */
#ifndef TD_CLIENT_TRACKCTL_COMMANDS_PLANNED_MODEL_H
#define TD_CLIENT_TRACKCTL_COMMANDS_PLANNED_MODEL_H

#include <argp.h>

#include "src/analysis/planning/planner.h"

/* An argp child. Its input is a JSON object, which gets the keys of a model's "goal" that were given. */
extern const struct argp goal_options;

/* Plans, with a bar to show progress. */
td_code plan_with_progress(td_plan_request request, td_plan *plan, td_error *error);
/* Writes FOLDER/plan.json, for a model of that kind and with that "goal". */
td_code write_plan(const char *folder, const char *kind, json_t *goal, const td_plan *plan, td_error *error);
/* Prints what the plan found in its trials, and warns if that is short of the goal. */
void print_plan(const td_goal *goal, const td_plan *plan);

#define GOAL_MISSED "no plan reaches the efficiency; one of the most efficient was written"

#endif
