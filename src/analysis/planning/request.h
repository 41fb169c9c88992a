/* What the planner is asked to do, and how a set of cuts is scored against that. */
#ifndef TD_SRC_ANALYSIS_PLANNING_REQUEST_H
#define TD_SRC_ANALYSIS_PLANNING_REQUEST_H

#include "kernels/fit/args.h"
#include "src/analysis/planning/goal.h"
#include "src/datasets/labelled.h"

enum { TD_MAX_TRIAL_EVENTS = 16 }; /* any more are not used */

/* The sorts of target that a plan is tried on. The goal's efficiency holds for the first two. */
typedef enum {
    TD_GIVEN_TARGETS,   /* those of the caller's events */
    TD_PROMPT_TARGETS,  /* this and the rest are simulated */
    TD_DAMAGED_TARGETS, /* with dead modules, and the beam off its place */
    TD_JET_TARGETS,
    TD_DISPLACED_TARGETS,
    TD_TARGET_TYPES
} td_target_type;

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
    int64_t targets[TD_TARGET_TYPES], found[TD_TARGET_TYPES];
    td_error refusal; /* of any event, which then has no seeds */
    double seeds;     /* in an event */
    double cost;      /* of seeding an event and following its seeds: about ns, but counted and not timed */
} td_plan_score;

#endif
