/* A model's goal: which tracks it is to find, and what share of them. */
#ifndef TD_SRC_ANALYSIS_PLANNING_GOAL_H
#define TD_SRC_ANALYSIS_PLANNING_GOAL_H

#include "src/detector/detector.h"

typedef struct {
    double min_pt;         /* GeV */
    double max_d0, max_z0; /* mm, from the beam spot */
    double max_eta;
    double efficiency; /* the share of prompt targets that must have a seed */
    double max_fakes;  /* the share of tracks that may be fakes */
    double max_radius; /* mm from the beam line, up to which displaced tracks start; 0 for none */
} td_goal;

/* The kinds of model that have a goal. td_planned_kinds has their names, and then NULL. */
typedef enum { TD_PLANNED_SEEDS, TD_PLANNED_TRACKS, TD_PLANNED_PASSES } td_planned_kind;
extern const char *const td_planned_kinds[];

/* Reads a model's "goal". Keys that it lacks take the kind's defaults, as all do if `section` is NULL. */
td_code td_goal_read(json_t *section, td_planned_kind kind, const td_detector *detector, td_goal *goal,
                     td_error *error);

/* Returns the goal as a new JSON object that td_goal_read would accept, or NULL if memory runs out. It has
 * only the keys that the kind heeds. */
json_t *td_goal_describe(const td_goal *goal, td_planned_kind kind);

#endif
