/* Estimates what a search from each zone would meet. Hits are even in phi, so a sample of their r and z is
 * enough. */
#include "src/analysis/planning/occupancy.h"

#include "common/array.h"

enum { MIDDLES = 12, PARTNERS = 300 }; /* the sampled hits that stand for a zone, and for a layer */

typedef struct {
    float r, z;
} place;

/* An even random sample of the hits that have been offered, by reservoir sampling. */
typedef struct {
    place places[PARTNERS];
    int64_t seen;
} reservoir;

static void offer(reservoir *pool, int room, place hit, td_random *random)
{
    const uint64_t at =
        pool->seen < room ? (uint64_t)pool->seen : td_random_bits(random) % (uint64_t)(pool->seen + 1);
    pool->seen++;
    if (at < (uint64_t)room)
        pool->places[at] = hit;
}

/* Adds to `counts` what one middle hit meets in a partner layer. `others` is a sample of that layer's
 * `layer_hits` hits. */
static void look(const td_seeder *seeder, int layer, place middle, td_direction direction,
                 const reservoir *others, float layer_hits, td_partner *counts)
{
    const td_doublet_cuts *cuts = &seeder->cuts.doublet;
    const td_seed_region region =
        td_seeder_region(seeder, (float[]){0, 0, seeder->detector->beam_spot[2]}, NULL);
    const float least_tau = fmaxf((middle.z - region.z0[1]) / middle.r, region.tau[0]),
                most_tau = fminf((middle.z - region.z0[0]) / middle.r, region.tau[1]);
    const int count = (int)TD_MIN(others->seen, PARTNERS);
    /* A sampled hit makes a doublet if it is within some range of phi. These are the widest range and the sum
     * of them all, in turns. */
    float widest = 0, sum = 0;
    for (const place *other = others->places; other < others->places + count; other++) {
        const float dr = other->r - middle.r, tau = (other->z - middle.z) / dr;
        if ((direction == TD_OUTWARD ? dr : -dr) <= 0 || tau < least_tau || tau > most_tau)
            continue;
        const float bend = seeder->layers[layer].bending / (2 * cuts->min_pt[0]);
        const float share =
            fminf(fabsf(dr) * (bend + cuts->d0_allowance / (middle.r * other->r)) / (float)M_PI, 0.5F);
        widest = fmaxf(widest, share);
        sum += share;
    }
    if (widest == 0)
        return;
    counts->windows += 1;
    counts->scanned += layer_hits * (widest + 1.0F / (float)seeder->cuts.phi_bins);
    counts->doublets += layer_hits * sum / (float)count;
}

static void count_zone(const td_seeder *seeder, const reservoir *own, const reservoir *layers, int events,
                       td_zone *zone)
{
    const int middles = (int)TD_MIN(own->seen, MIDDLES);
    /* One hit is added, so that a zone that happened to be empty is not free. */
    zone->hits = (float)(own->seen + 1) / (float)events;
    for (int direction = TD_INWARD; direction <= TD_OUTWARD; direction++)
        for (int i = 0; i < zone->partner_counts[direction]; i++) {
            td_partner *partner = &zone->partners[direction][i];
            const reservoir *others = &layers[partner->layer];
            for (int middle = 0; middle < middles; middle++)
                look(seeder, zone->layer, own->places[middle], direction, others,
                     (float)others->seen / (float)events, partner);
            const float share = 1.0F / (float)TD_MAX(middles, 1);
            /* Some target did come this way, so the partner is never free, even if no sampled hit could see
             * it. */
            partner->windows = fmaxf(partner->windows, 0.5F) * share;
            partner->scanned *= share;
            partner->doublets *= share;
        }
}

td_code td_zones_count_hits(const td_seeder *seeder, const td_sample *sample, td_zones *zones,
                            td_error *error)
{
    reservoir *by_layer = td_new_array(seeder->layer_count + zones->count, sizeof *by_layer);
    if (!by_layer)
        return td_fail_memory(error);
    reservoir *by_zone = by_layer + seeder->layer_count;
    td_random random = {TD_PLANNING_SEED};
    for (const td_trial_event *event = sample->events; event < sample->events + sample->event_count;
         event++) {
        const td_hit_columns hits = td_trial_hits(event);
        for (int64_t row = 0; row < hits.count; row++) {
            const int layer = td_seeder_layer_of(seeder, &hits, row);
            if (layer < 0)
                continue;
            const place hit = {hypotf(hits.x[row] - event->beam_spot[0], hits.y[row] - event->beam_spot[1]),
                               hits.z[row]};
            offer(&by_layer[layer], PARTNERS, hit, &random);
            offer(&by_zone[td_zone_of(zones, seeder, layer, hit.r, hit.z) - zones->zones], MIDDLES, hit,
                  &random);
        }
    }
    for (int i = 0; i < zones->count; i++)
        count_zone(seeder, &by_zone[i], by_layer, sample->event_count, &zones->zones[i]);
    for (int i = 0; i < seeder->layer_count; i++)
        zones->hits += (double)by_layer[i].seen / sample->event_count;
    free(by_layer);
    return TD_OK;
}
