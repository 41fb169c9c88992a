/* The tracks that a model is to find. */
#ifndef TD_SRC_ANALYSIS_PLANNING_GOAL_H
#define TD_SRC_ANALYSIS_PLANNING_GOAL_H

#include "src/detector/detector.h"

typedef struct {
    double min_pt;         /* GeV */
    double max_d0, max_z0; /* mm, from the beam spot */
    double max_eta;
    double efficiency; /* of the seeds, for prompt tracks */
} td_goal;

/* `section` is model.json's "goal", or NULL. */
td_code td_goal_read(json_t *section, const td_detector *detector, td_goal *goal, td_error *error);
/* The inverse, or NULL if memory runs out. */
json_t *td_goal_describe(const td_goal *goal);

#endif
