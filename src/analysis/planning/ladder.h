/* Lays out the passes that a goal needs, and makes the cuts of each. docs/reference/all-tracks.md has the
 * table. */
#ifndef TD_SRC_ANALYSIS_PLANNING_LADDER_H
#define TD_SRC_ANALYSIS_PLANNING_LADDER_H

#include "src/analysis/planning/goal.h"
#include "src/passes/passes.h"

typedef enum {
    TD_CLEARING_PASS,     /* takes only sure tracks from the beam, as cheaply as it can */
    TD_SWEEPING_PASS,     /* takes the rest of those, from every zone that could hold one */
    TD_DECAY_PASS,        /* takes tracks that start among the first layers */
    TD_GLEANING_PASS,     /* sweeps again and harder, if those left the goal's efficiency unmet */
    TD_LARGE_RADIUS_PASS, /* takes stiff ones that start further out */
} td_pass_purpose;

/* One pass, before its zones are chosen. */
typedef struct {
    td_pass_purpose purpose;
    td_goal goal;      /* its max_fakes is for the tracks of this pass and all before it */
    double zone_price; /* as td_cover_targets takes it */
    double work_share; /* the most seeding that it may do, as a share of the work of the passes before it */
} td_rung;

/* Fills in the rungs, in the order in which they run, and returns their number. */
int td_lay_ladder(const td_goal *goal, td_rung rungs[TD_MAX_PASSES]);

/* Returns a new JSON object with a pass's "seeding" and "following", or NULL if memory runs out. It takes
 * over the reference to `zones`. `usual_hits` is the number on the pass's layers in a typical whole event.
 * Its "min_weight" is the least that the pass should ever keep. */
json_t *td_rung_settings(const td_detector *detector, const td_rung *rung, json_t *zones, double usual_hits);

#endif
