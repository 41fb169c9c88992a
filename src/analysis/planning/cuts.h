/* Makes the seeder's cuts for a plan. Most follow from the detector and the goal. The rest are set by dials,
 * each with a few notches, which the planner turns. docs/reference/seeding.md explains the settings that are
 * named here. */
#ifndef TD_SRC_ANALYSIS_PLANNING_CUTS_H
#define TD_SRC_ANALYSIS_PLANNING_CUTS_H

#include "src/analysis/planning/goal.h"

typedef enum {
    TD_ZONE_PRICE, /* the price of td_cover_targets; a higher one gives fewer zones and partners */
    TD_PT_SHARE,   /* the cuts on pT, as a share of the goal's least pT */
    /* The d0 that a doublet allows for at the least pT, as a share of the goal's largest. Stiffer tracks have
     * more room. Above 1 it widens the triplet's cut too, for tracks that real material scatters hard. */
    TD_D0_SHARE,
    TD_BREAKING_SIGMAS,   /* triplets.breaking_sigmas */
    TD_MARGIN_SIGMAS,     /* triplets.margin_sigmas */
    TD_TRIPLET_LIMIT,     /* chaining.max_triplet_quality */
    TD_CANDIDATES,        /* chaining.candidates */
    TD_LATE_PENALTY,      /* chaining.late_penalty */
    TD_CONFIRMED_LIMIT,   /* quality.max_confirmed */
    TD_UNCONFIRMED_LIMIT, /* quality.max_unconfirmed */
    TD_D0_PENALTY,        /* quality.max_d0_penalty */
    TD_VERTEX_WEIGHT,     /* both of quality.vertex_weights */
    TD_EXCESS,            /* quality.max_confirmed_excess and max_unconfirmed_excess */
    TD_TRUSTED,           /* quality.trusted */
    TD_SEEDS_PER_MIDDLE,  /* seeds_per_middle */
    TD_SEEDING_DIALS,
    TD_BRANCHES = TD_SEEDING_DIALS, /* following.max_branches */
    TD_HOPELESS_WEIGHT,             /* following.hopeless_weight */
    TD_TRACK_VERTEX_WEIGHT,         /* following.vertex_weight */
    TD_DIALS
} td_dial;

/* The notch at which each dial stands. Notch 0 is the loosest. A higher one finds fewer tracks in less
 * time. */
typedef struct {
    int notches[TD_DIALS];
} td_dials;

/* The notches from which planning starts. They are loose enough for most detectors. A model that `follows`
 * its seeds can afford more doubtful ones, but fewer triplets. */
td_dials td_usual_dials(bool follows);

/* How many notches a dial has. */
int td_dial_notches(td_dial dial);

/* The value that a dial's present notch stands for. */
double td_dial_value(const td_dials *dials, td_dial dial);

/* Returns a new JSON object with every seeding setting of a plan except "middle_zones", or NULL if memory
 * runs out. `usual_hits` is the number of hits on the seeder's layers in a typical event. */
json_t *td_cuts_for(const td_detector *detector, const td_goal *goal, double usual_hits,
                    const td_dials *dials);

/* Returns a new JSON object with a plan's settings for following, or NULL if memory runs out. */
json_t *td_following_for(const td_detector *detector, const td_dials *dials, double min_weight);

#endif
