/* What the planner is asked to do, and how a set of cuts is scored. A "target" is a particle that the goal
 * asks the seeder to find. */
#ifndef TD_SRC_ANALYSIS_PLANNING_REQUEST_H
#define TD_SRC_ANALYSIS_PLANNING_REQUEST_H

#include "kernels/fit/args.h"
#include "src/analysis/planning/goal.h"
#include "src/datasets/labelled.h"

enum { TD_MAX_TRIAL_EVENTS = 16 }; /* that cuts are tried on; given events beyond this are not used */

/* The types of target that cuts are tried on. The goal's efficiency must hold for the first two. The others
 * are harder, and may lose a little more. */
typedef enum {
    TD_GIVEN_TARGETS,     /* real particles of the caller's events; all other types are simulated */
    TD_PROMPT_TARGETS,    /* from a collision */
    TD_DAMAGED_TARGETS,   /* in an event with dead modules and, if it is simulated, a shifted beam */
    TD_JET_TARGETS,       /* among many others in a narrow cone */
    TD_DISPLACED_TARGETS, /* with d0 anywhere up to the goal's limit */
    TD_TARGET_TYPES
} td_target_type;

/* What to plan for. Everything that it points to is borrowed. */
typedef struct {
    const td_detector *detector;
    td_goal goal;
    /* Hits of this detector, with or without truth; with none, events are simulated. */
    const td_labelled_event *events;
    int event_count;
    json_t *overrides; /* seeding settings from model.json, which override the plan's; or NULL */
    /* The cuts of the fit that will follow the seeder, or NULL. A particle with too few hits to pass them is
     * not a target. */
    const td_fit_cuts *selection;
    void (*progress)(int done, int total); /* called as planning goes on; may be NULL */
} td_plan_request;

/* How one set of cuts did on the trial events. */
typedef struct {
    /* For each td_target_type: how many targets there are, and how many of them have a seed. */
    int64_t targets[TD_TARGET_TYPES], found[TD_TARGET_TYPES];
    td_error refusal; /* set if the seeder refused an event, whose targets then count as lost */
    double seeds;     /* the mean number in an event */
    double cost;      /* estimated ns to seed an event and follow its seeds */
} td_plan_score;

#endif
