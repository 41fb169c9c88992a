/* Slices the seeder's layers into zones, and follows many simulated targets through them. */
#include "src/analysis/planning/zones.h"

#include "common/array.h"
#include "src/core/settings.h"
#include "src/seeds/links.h"

/* A layer has up to MAX_SLICES zones. Targets are simulated in rounds. */
enum { MAX_SLICES = 16, TARGETS_AT_ONCE = 10000 };
enum { REACH = 3 };      /* a doublet may skip up to two of its track's layers */
enum { MAX_STOPS = 48 }; /* the layers of one track that are used */

static int slices_of(const td_seed_layer *layer)
{
    /* The width of a disc's slice; far from the origin, eta changes as ln(r) does. */
    const float eta_step = 0.08F;
    if (layer->is_barrel)
        return MAX_SLICES;
    return (int)fminf(fmaxf(ceilf(logf(layer->ends[1] / fmaxf(layer->ends[0], 1)) / eta_step), 1),
                      MAX_SLICES);
}

/* Where a slice starts, to a tenth of a mm, as plans are written. The two outer edges are open, to take in
 * hits beyond the layer's ends. */
static float edge_of(const td_seed_layer *layer, int edge, int slices)
{
    if (edge == 0 || edge == slices)
        return edge ? TD_NO_LIMIT : -TD_NO_LIMIT;
    return roundf(10 * (layer->ends[0] + (layer->ends[1] - layer->ends[0]) * (float)edge / (float)slices)) /
           10;
}

static td_code slice_layers(const td_seeder *seeder, td_zones *zones, td_error *error)
{
    for (int i = 0; i < seeder->layer_count; i++)
        zones->first_zone[i + 1] = zones->first_zone[i] + slices_of(&seeder->layers[i]);
    zones->zones = td_new_array(zones->first_zone[seeder->layer_count], sizeof *zones->zones);
    if (!zones->zones)
        return td_fail_memory(error);
    for (int i = 0; i < seeder->layer_count; i++)
        for (int slice = 0, slices = slices_of(&seeder->layers[i]); slice < slices; slice++) {
            td_zone *zone = &zones->zones[zones->count++];
            zone->layer = i;
            zone->along[0] = edge_of(&seeder->layers[i], slice, slices);
            zone->along[1] = edge_of(&seeder->layers[i], slice + 1, slices);
        }
    return TD_OK;
}

td_zone *td_zone_of(const td_zones *zones, const td_seeder *seeder, int layer, float r, float z)
{
    td_zone *zone = &zones->zones[zones->first_zone[layer]];
    while ((seeder->layers[layer].is_barrel ? z : r) >= zone->along[1])
        zone++;
    return zone;
}

/* A target's first hit on a layer. */
typedef struct {
    int layer;
    float r, z;
} stop;

typedef struct {
    stop stops[MAX_STOPS]; /* from the beam outwards */
    int count;
} path;

static void add_stop(path *way, stop new)
{
    for (int i = 0; i < way->count; i++)
        if (way->stops[i].layer == new.layer)
            return;
    if (way->count == MAX_STOPS)
        return;
    int at = way->count++;
    for (; at > 0 && way->stops[at - 1].r > new.r; at--)
        way->stops[at] = way->stops[at - 1];
    way->stops[at] = new;
}

/* A layer's bit among the zone's partners in one direction. A new layer is added to them. Returns 0 if there
 * is no room for it. */
static td_partner_set partner_bit(td_zone *zone, td_direction direction, int layer)
{
    int at = 0;
    while (at < zone->partner_counts[direction] && zone->partners[direction][at].layer != layer)
        at++;
    if (at == TD_MAX_PARTNERS)
        return 0;
    zone->partners[direction][at].layer = layer;
    zone->partner_counts[direction] = TD_MAX(zone->partner_counts[direction], at + 1);
    return (td_partner_set)1 << at;
}

static td_code add_visit(td_zone *zone, td_visit visit, td_error *error)
{
    if (zone->visit_count == zone->visit_room) {
        const int32_t room = 2 * zone->visit_room + 64;
        td_visit *grown = reallocarray(zone->visits, (size_t)room, sizeof *grown);
        if (!grown)
            return td_fail_memory(error);
        zone->visits = grown;
        zone->visit_room = room;
    }
    zone->visits[zone->visit_count++] = visit;
    return TD_OK;
}

/* Offers each hit of a target as a middle hit, with the layers of its nearby hits as partners. */
static td_code add_path(const td_seeder *seeder, const path *way, td_zones *zones, td_error *error)
{
    for (int middle = 1; middle + 1 < way->count; middle++) {
        const stop *own = &way->stops[middle];
        const float *middle_r = seeder->layers[own->layer].middle_r;
        if (own->r < middle_r[0] || own->r > middle_r[1])
            continue;
        td_zone *zone = td_zone_of(zones, seeder, own->layer, own->r, own->z);
        td_visit visit = {zones->target_count};
        for (int other = TD_MAX(middle - REACH, 0); other <= middle + REACH && other < way->count; other++) {
            const td_direction direction = other < middle ? TD_INWARD : TD_OUTWARD;
            if (td_seeder_may_link(seeder, own->layer, way->stops[other].layer, direction))
                visit.partners[direction] |= partner_bit(zone, direction, way->stops[other].layer);
        }
        if (visit.partners[TD_INWARD] && visit.partners[TD_OUTWARD])
            TD_TRY(add_visit(zone, visit, error));
    }
    zones->target_count += way->count >= TD_TARGET_LAYERS;
    return TD_OK;
}

/* Adds the paths of an event's targets. `owners` gives each hit's target, from 0 up to `target_count`, or -1.
 * `lost_share` of the hits are ignored at random, as if on dead modules. */
static td_code add_paths(const td_planning *planning, const td_hit_columns *hits, const float beam[3],
                         const int32_t *owners, int32_t target_count, double lost_share, td_zones *zones,
                         td_error *error)
{
    td_random random = {TD_PLANNING_SEED + (uint64_t)zones->target_count};
    path *paths = td_new_array(target_count, sizeof *paths);
    if (!paths)
        return td_fail_memory(error);
    for (int64_t row = 0; row < hits->count; row++) {
        const int layer = td_seed_layer_of(planning, hits, row);
        if (owners[row] >= 0 && layer >= 0 && !td_random_chance(&random, lost_share))
            add_stop(&paths[owners[row]],
                     (stop){layer, hypotf(hits->x[row] - beam[0], hits->y[row] - beam[1]), hits->z[row]});
    }
    td_code code = TD_OK;
    for (int32_t i = 0; code == TD_OK && i < target_count; i++)
        code = add_path(planning->widest, &paths[i], zones, error);
    free(paths);
    return code;
}

/* Adds one round of simulated targets, since the sample's events have too few to show every rare way through
 * the layers. A quarter start anywhere in the goal's range of z0, because an event's hard collision may lie
 * in the beam's tail. One round in three has dead modules. */
static td_code add_simulated_paths(const td_planning *planning, int round, td_particle *particles,
                                   td_zones *zones, td_error *error)
{
    const td_plan_request *request = planning->request;
    const td_detector *detector = request->detector;
    td_random random = {TD_PLANNING_SEED + (uint64_t)round};
    for (int i = 0; i < TARGETS_AT_ONCE; i++) {
        double vertex[3];
        td_draw_vertex(detector, detector->beam_spot, &random, vertex);
        if (i % 4 == 0)
            vertex[2] = detector->beam_spot[2] + request->goal.max_z0 * td_random_uniform(&random, -1, 1);
        particles[i] = td_draw_target(request, vertex, &random);
    }
    td_labelled_event event;
    TD_TRY(td_simulate_targets(detector, TD_COUNT((td_sample){0}.events) + 1 + round, particles,
                               TARGETS_AT_ONCE, &event, error));
    int32_t *owners = td_new_array(event.hits.count, sizeof *owners);
    td_code code = owners ? td_find_targets(planning, &event, owners, error) : td_fail_memory(error);
    if (code == TD_OK)
        code = add_paths(planning, &event.hits, event.beam_spot, owners, TARGETS_AT_ONCE,
                         round % 3 ? 0 : TD_DEAD_SHARE, zones, error);
    free(owners);
    td_labelled_event_free(&event);
    return code;
}

td_code td_zones_make(const td_planning *planning, const td_sample *sample, int targets_for_a_zone,
                      td_zones *zones, td_error *error)
{
    TD_TRY(slice_layers(planning->widest, zones, error));
    td_particle *particles = td_new_array(TARGETS_AT_ONCE, sizeof *particles);
    td_code code = particles ? TD_OK : td_fail_memory(error);
    for (int round = 0; code == TD_OK && round * TARGETS_AT_ONCE < zones->count * targets_for_a_zone; round++)
        code = add_simulated_paths(planning, round, particles, zones, error);
    free(particles);
    /* Real tracks may go where simulated ones do not. */
    for (int i = 0; code == TD_OK && sample && i < sample->event_count; i++) {
        const td_trial_event *event = &sample->events[i];
        if (!event->has_given_targets)
            continue;
        td_hit_columns hits = td_trial_hits(event);
        hits.count = event->own_count;
        code = add_paths(planning, &hits, event->beam_spot, event->owners, sample->target_count, 0, zones,
                         error);
    }
    return code;
}

void td_zones_release(td_zones *zones)
{
    for (int i = 0; i < zones->count; i++)
        free(zones->zones[i].visits);
    free(zones->zones);
}
