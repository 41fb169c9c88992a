/* What the planner is asked to do, and how a set of cuts is scored. A "target" is a particle that the goal
 * asks the seeder to find. */
#ifndef TD_SRC_ANALYSIS_PLANNING_REQUEST_H
#define TD_SRC_ANALYSIS_PLANNING_REQUEST_H

#include "src/analysis/planning/goal.h"
#include "src/datasets/labelled.h"

/* Cuts are tried on at most this many events, and on no more once they have enough hits. */
enum { TD_MAX_TRIAL_EVENTS = 16, TD_ENOUGH_TRIAL_HITS = 600000 };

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
    bool has_found_labels; /* their particles are only tracks that a survey found */
    /* The model's sections "seeding", "following" and "fit", which override the plan's; or NULL. */
    json_t *overrides;
    td_planned_kind kind;
    void (*progress)(int done, int total); /* called as planning goes on; may be NULL */
} td_plan_request;

/* How one set of cuts did on the trial events. */
typedef struct {
    /* For each td_target_type: how many targets there are, how many of them have a seed, and how many have
     * what the model gives, which is a seed or a track. */
    int64_t targets[TD_TARGET_TYPES], seeded[TD_TARGET_TYPES], found[TD_TARGET_TYPES];
    td_error refusal;     /* set if the finder refused an event, whose targets then count as lost */
    double seeds, tracks; /* the mean numbers in an event */
    double fakes;         /* their share of what the model gives */
    double min_weight;    /* of the tracks that count */
    double cost;          /* estimated ns to seed an event and follow its seeds */
} td_plan_score;

typedef struct {
    json_t *settings; /* "seeding" and perhaps "following", or else "passes"; without what the request
                         overrides */
    td_plan_score score;
    bool truth_has_no_target; /* the given events have truth, but no particle in it meets the goal */
    bool is_reached;          /* the plan's seeds have the goal's efficiency on the trial events */
} td_plan;

#endif
