/* Chooses the layers that a planned seeder uses: the pixels, and the first strips beyond them. Those confirm
 * seeds, and give seeds to tracks that leave the pixels early. Displaced tracks may need any layer. */
#ifndef TD_SRC_ANALYSIS_PLANNING_STRIPS_H
#define TD_SRC_ANALYSIS_PLANNING_STRIPS_H

#include "src/analysis/planning/goal.h"

/* Returns a new JSON list for the seeder's setting "layers", or NULL if memory runs out. */
json_t *td_seeding_layers(const td_detector *detector, const td_goal *goal);

#endif
