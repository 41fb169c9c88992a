/* Chooses the zones that hold middle hits, and their partners, by targets gained for time spent. */
#ifndef TD_SRC_ANALYSIS_PLANNING_COVER_H
#define TD_SRC_ANALYSIS_PLANNING_COVER_H

#include "src/analysis/planning/zones.h"

/* Times are about ns on one core. Only their ratios matter. */
#define TD_WORK_COST 0.15 /* of a unit of the seeder's own count of work */

typedef struct {
    json_t *middle_zones; /* the seeder's setting */
    double overhead;      /* the time that an event takes in ways that the seeder does not count as work */
} td_cover;

/* Takes each choice that gains more than `price` of all the targets for each share of the time that it adds:
 * at 0.01, a point of efficiency is worth doubling the time. The caller releases `cover->middle_zones`. */
td_code td_cover_targets(const td_seeder *seeder, const td_zones *zones, double price, td_cover *cover,
                         td_error *error);

#endif
