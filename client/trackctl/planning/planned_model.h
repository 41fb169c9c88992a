/* What `trackctl plan` and `trackctl detector` share: the options for a goal, and making, writing and
 * printing a plan. */
#ifndef TD_CLIENT_TRACKCTL_PLANNING_PLANNED_MODEL_H
#define TD_CLIENT_TRACKCTL_PLANNING_PLANNED_MODEL_H

#include <argp.h>

#include "src/analysis/planning/planner.h"

/* A child for a command's struct argp, with the options for a goal. Its input is a JSON object,
 * to which it adds those that are given, under their keys in a model's "goal". */
extern const struct argp goal_options;

/* Draws a progress bar, for the planner or a survey to call. */
void show_steps(int done, int total);
/* Runs the planner, and draws a progress bar meanwhile. */
td_code plan_with_progress(td_plan_request request, td_plan *plan, td_error *error);
/* Writes FOLDER/plan.json for a model of one of td_planned_kinds. `goal` is that of its
 * model.json. */
td_code write_plan(const char *folder, const char *kind, json_t *goal, const td_plan *plan, td_error *error);
/* Prints the goal, and the efficiency that the plan reached on each sort of target. */
void print_plan(const td_goal *goal, const td_plan *plan);

/* The message for a plan that falls short of its goal. */
#define GOAL_MISSED "no plan reaches the efficiency; one of the most efficient was written"

#endif
