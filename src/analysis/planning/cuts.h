/* The seeder's cuts, from what the detector and the goal fix and a few dials that the planner turns. */
#ifndef TD_SRC_ANALYSIS_PLANNING_CUTS_H
#define TD_SRC_ANALYSIS_PLANNING_CUTS_H

#include "src/analysis/planning/goal.h"

typedef enum {
    TD_ZONE_PRICE, /* see td_cover_targets */
    TD_PT_SHARE,   /* of the goal's least pT, at which the cuts lie */
    /* Of its largest d0, that a doublet allows for at that pT; stiffer tracks have more room. Above 1 it
     * widens the triplet's cut too, for the tracks that real material scatters hard. */
    TD_D0_SHARE,
    TD_BREAKING_SIGMAS,
    TD_MARGIN_SIGMAS,
    TD_TRIPLET_LIMIT,
    TD_CANDIDATES,
    TD_LATE_PENALTY,
    TD_CONFIRMED_LIMIT,
    TD_UNCONFIRMED_LIMIT,
    TD_D0_PENALTY,
    TD_VERTEX_WEIGHT,
    TD_EXCESS,
    TD_TRUSTED,
    TD_SEEDS_PER_MIDDLE,
    TD_DIALS
} td_dial;

/* Each dial's notch. At 0 it is loosest, and it finds fewer tracks in less time as that rises. */
typedef struct {
    int notches[TD_DIALS];
} td_dials;

/* A start that is loose enough for most detectors. */
td_dials td_usual_dials(void);
int td_dial_notches(td_dial dial);
double td_dial_value(const td_dials *dials, td_dial dial);

/* Every setting of a plan but its zones. `usual_hits` is chaining's setting. NULL if memory runs out. */
json_t *td_cuts_for(const td_detector *detector, const td_goal *goal, double usual_hits,
                    const td_dials *dials);

#endif
