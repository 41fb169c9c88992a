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
} td_goal;

/* Reads a model's "goal". Keys that it lacks take their defaults, as all do if `section` is NULL. */
td_code td_goal_read(json_t *section, const td_detector *detector, td_goal *goal, td_error *error);

/* Returns the goal as a new JSON object that td_goal_read would accept, or NULL if memory runs out. The limit
 * on fakes is only for a model that `follows` its seeds. */
json_t *td_goal_describe(const td_goal *goal, bool follows);

#endif
