/* Zones are slices of the seeder's layers, along z in a barrel or along r on a disc. Each records which
 * targets could be seeded from a middle hit in it, with which partner layers, and what it costs to search
 * those layers. */
#ifndef TD_SRC_ANALYSIS_PLANNING_ZONES_H
#define TD_SRC_ANALYSIS_PLANNING_ZONES_H

#include "src/analysis/planning/sample.h"

enum { TD_MAX_PARTNERS = 64 }; /* of one zone in one direction: the bits of a td_partner_set */

/* Some of a zone's partners in one direction. Bit i stands for entry i of its list. */
typedef uint64_t td_partner_set;

/* A layer in which a zone's middle hits could seek their inner or outer hits. */
typedef struct {
    int layer; /* index into the seeder's layers */
    /* The means, for one middle hit, of the windows of phi that it opens in this layer, the hits that it
     * scans there, and the doublets that it keeps. */
    float windows, scanned, doublets;
} td_partner;

/* A target's hit in a zone. */
typedef struct {
    int32_t target;
    td_partner_set partners[2]; /* by td_direction: the layers of its next few hits that way */
} td_visit;

typedef struct {
    int layer;                               /* index into the seeder's layers */
    float along[2];                          /* mm: its range of z in a barrel, or of r on a disc */
    float hits;                              /* the mean number in an event */
    td_partner partners[2][TD_MAX_PARTNERS]; /* by td_direction */
    int partner_counts[2];
    td_visit *visits;
    int32_t visit_count, visit_room; /* the number of `visits`, and how many there is room for */
} td_zone;

typedef struct {
    td_zone *zones; /* sorted by layer, then along it */
    /* Layer i has the zones from first_zone[i] up to first_zone[i + 1]. */
    int count, first_zone[TD_MAX_LAYERS + 1];
    int32_t target_count; /* visits number their targets from 0 up to this */
    double hits;          /* the mean number in an event, over all zones */
} td_zones;

/* Fills in zeroed zones with their partners and visits, by following simulated targets and those of any given
 * events in `sample`, which may be NULL. td_zones_count_hits then adds the costs. Call td_zones_release
 * afterwards, even on failure. */
td_code td_zones_make(const td_planning *planning, const td_sample *sample, int targets_for_a_zone,
                      td_zones *zones, td_error *error);
void td_zones_release(td_zones *zones);

/* The zone of a hit on the seeder's layer with index `layer`. `r` is measured from the beam. Every hit has a
 * zone. */
td_zone *td_zone_of(const td_zones *zones, const td_seeder *seeder, int layer, float r, float z);

#endif
