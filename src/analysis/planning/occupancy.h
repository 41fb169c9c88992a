/* Estimates how many hits and doublets the seeder would meet from each zone. */
#ifndef TD_SRC_ANALYSIS_PLANNING_OCCUPANCY_H
#define TD_SRC_ANALYSIS_PLANNING_OCCUPANCY_H

#include "src/analysis/planning/zones.h"

/* Sets each zone's `hits`, and its partners' `windows`, `scanned` and `doublets`, from the sample's events.
 * Call it once, after td_zones_make. */
td_code td_zones_count_hits(const td_seeder *seeder, const td_sample *sample, td_zones *zones,
                            td_error *error);

#endif
