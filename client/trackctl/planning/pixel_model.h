/* Works out the settings of a pixel_tracks model from a detector and a goal. */
#ifndef TD_CLIENT_TRACKCTL_PLANNING_PIXEL_MODEL_H
#define TD_CLIENT_TRACKCTL_PLANNING_PIXEL_MODEL_H

#include "src/analysis/planning/goal.h"

/* Returns a new JSON object with the kind's own keys, or NULL if memory runs out. */
json_t *pixel_track_settings(const td_detector *detector, const td_goal *goal);

#endif
