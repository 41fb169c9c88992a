/* Works out a seeder's layers and cuts from a detector and a goal. docs/reference/planning.md has the method.
 */
#ifndef TD_SRC_ANALYSIS_PLANNING_PLANNER_H
#define TD_SRC_ANALYSIS_PLANNING_PLANNER_H

#include "kernels/fit/args.h"
#include "src/analysis/planning/goal.h"
#include "src/datasets/labelled.h"

enum { TD_MOST_TRIAL_EVENTS = 16 }; /* any more are not used */

/* The sorts of target that a plan is tried on. The goal's efficiency holds for the first two. */
typedef enum {
    TD_GIVEN_TARGETS,   /* those of the caller's events */
    TD_PROMPT_TARGETS,  /* this and the rest are simulated */
    TD_DAMAGED_TARGETS, /* with dead modules, and the beam off its place */
    TD_JET_TARGETS,
    TD_DISPLACED_TARGETS,
    TD_TARGET_SORTS
} td_target_sort;

typedef struct {
    const td_detector *detector;
    td_goal goal;
    const td_labelled_event *events; /* that suit the detector, with or without truth; or none */
    int event_count;
    json_t *typed; /* a person's seeding settings, which override the plan's; or NULL */
    const td_fit_cuts
        *selection; /* of a track finder: a track with too few hits for it is no target. Or NULL */
    void (*progress)(int done, int total);
} td_plan_request;

typedef struct {
    int64_t targets[TD_TARGET_SORTS], found[TD_TARGET_SORTS];
    td_error refusal; /* of any event, which then has no seeds */
    double seeds;     /* in an event */
    double cost;      /* of seeding an event and following its seeds: about ns, but counted and not timed */
} td_plan_score;

typedef struct {
    json_t *seeding; /* the seeder's settings, without the typed ones */
    td_plan_score score;
    bool is_truth_idle; /* the given events have truth, but no target */
    bool is_reached;    /* the goal's efficiency */
} td_plan;

/* The same request always gives the same plan. The caller releases `plan->seeding`, which is NULL on failure.
 */
td_code td_plan_seeding(const td_plan_request *request, td_plan *plan, td_error *error);

#endif
