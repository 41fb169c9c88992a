/* Zones are slices of the seeder's layers. For each, this knows the targets that could be seeded from a
 * middle hit there, with which partner layers, and what it costs to look in those. */
#ifndef TD_SRC_ANALYSIS_PLANNING_ZONES_H
#define TD_SRC_ANALYSIS_PLANNING_ZONES_H

#include "src/analysis/planning/sample.h"

enum { TD_MAX_PARTNERS = 64 }; /* of a zone, in one direction: the bits of a td_partner_set */

typedef uint64_t td_partner_set;

typedef struct {
    int layer;
    float windows, scanned, doublets; /* for each of the zone's hits, on average */
} td_partner;

/* A target's hit in a zone. */
typedef struct {
    int32_t target;
    td_partner_set partners[2]; /* by direction: those on which it has hits nearby */
} td_visit;

typedef struct {
    int layer;
    float along[2]; /* as in a td_seed_link */
    float hits;     /* in an event */
    td_partner partners[2][TD_MAX_PARTNERS];
    int partner_counts[2];
    td_visit *visits;
    int32_t visit_count, visit_room;
} td_zone;

typedef struct {
    td_zone *zones; /* by layer, then along it */
    int count, first_zone[TD_MAX_LAYERS + 1];
    int32_t target_count;
    double hits; /* of them all, in an event */
} td_zones;

/* Fills in zeroed zones. Release them afterwards, even on failure. */
td_code td_zones_make(const td_planning *planning, const td_sample *sample, td_zones *zones, td_error *error);
void td_zones_release(td_zones *zones);

/* The zone of a hit on one of the seeder's layers, at `r` from the beam. */
td_zone *td_zone_of(const td_zones *zones, const td_seeder *seeder, int layer, float r, float z);

#endif
