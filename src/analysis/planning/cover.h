/* Chooses which zones hold middle hits, and in which layers each seeks its partners, so as to cover the most
 * targets for the least time. A target is covered by a zone in which it has a hit, if it also has hits on one
 * of the zone's inner and one of its outer partner layers. */
#ifndef TD_SRC_ANALYSIS_PLANNING_COVER_H
#define TD_SRC_ANALYSIS_PLANNING_COVER_H

#include "src/analysis/planning/zones.h"

/* The time of one unit of the seeder's own count of work. The planner never measures a time, so that its
 * plans repeat. Its times are estimates in ns on one core, and only their ratios matter. */
#define TD_WORK_COST 0.15

typedef struct {
    json_t *middle_zones; /* the choice, as the seeder's setting of that name */
    double overhead;      /* ns per event that the seeder spends besides its counted work */
    double cost;          /* ns per event that it is expected to take in all */
} td_cover;

/* Makes every choice that gains more than `price` of all the targets for each share by which it adds to the
 * time. At 0.01, one point of efficiency is worth doubling the time. It stops early at `most_cost` ns. The
 * caller releases `cover->middle_zones` with json_decref, even on failure. */
td_code td_cover_targets(const td_seeder *seeder, const td_zones *zones, double price, double most_cost,
                         td_cover *cover, td_error *error);

#endif
