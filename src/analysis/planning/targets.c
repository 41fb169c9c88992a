#include "src/analysis/planning/targets.h"

#include "common/array.h"
#include "common/ids.h"
#include "src/simulation/generator.h"

int td_seeder_layer_of(const td_seeder *seeder, const td_hit_columns *hits, int64_t row)
{
    return td_seeder_find_layer(seeder, hits->volume_id[row], hits->layer_id[row]);
}

int td_seed_layer_of(const td_planning *planning, const td_hit_columns *hits, int64_t row)
{
    const int layer = td_seeder_layer_of(planning->widest, hits, row);
    return layer >= 0 && (planning->seeds_in_strips || td_seeder_layer(planning->widest, layer)->is_pixel)
               ? layer
               : -1;
}

/* Moves a particle's start out along its direction, and then to one side. Decays thin out with distance, so
 * both are drawn mostly small. */
static void displace(const td_goal *goal, td_random *random, td_particle *particle)
{
    const double radius = goal->max_radius * pow(td_random_uniform(random, 0, 1), 2),
                 side = td_random_uniform(random, -1, 1), d0 = fmin(goal->max_d0, radius) * side * fabs(side),
                 ahead = sqrt(radius * radius - d0 * d0);
    particle->vertex[0] += ahead * cos(particle->phi) - d0 * sin(particle->phi);
    particle->vertex[1] += ahead * sin(particle->phi) + d0 * cos(particle->phi);
    particle->vertex[2] += ahead * sinh(particle->eta);
}

td_particle td_draw_target(const td_plan_request *request, const double vertex[3], td_random *random)
{
    td_collision_settings collisions = request->detector->collisions;
    collisions.min_pt = (float)request->goal.min_pt;
    collisions.max_eta = (float)request->goal.max_eta;
    td_particle particle = {.vertex = {vertex[0], vertex[1], vertex[2]}};
    td_draw_primary(random, &collisions, &particle);
    if (request->goal.max_radius > 0)
        displace(&request->goal, random, &particle);
    return particle;
}

void td_draw_vertex(const td_detector *detector, const float beam[3], td_random *random, double vertex[3])
{
    for (int axis = 0; axis < 3; axis++)
        vertex[axis] = beam[axis] + td_random_normal(random, detector->beam_size[axis]);
}

td_code td_simulate_targets(const td_detector *detector, uint64_t number, const td_particle *particles,
                            int64_t count, td_labelled_event *event, td_error *error)
{
    td_detector without_secondaries = *detector;
    without_secondaries.collisions.secondaries = 0;
    /* No real layer is perfect. One that claims to be has not been measured, so it is given this
     * efficiency. */
    const float usual_efficiency = 0.99F;
    td_detector_layer layers[TD_MAX_LAYERS];
    for (int i = 0; i < detector->layer_count; i++) {
        layers[i] = detector->layers[i];
        layers[i].efficiency = layers[i].efficiency < 1 ? layers[i].efficiency : usual_efficiency;
    }
    without_secondaries.layers = layers;
    const td_simulation simulation = {TD_PLANNING_SEED + 1, number, TD_ALL_EFFECTS & ~TD_NOISE};
    return td_simulate_particles(&without_secondaries, &simulation, particles, count, event, error);
}

typedef struct {
    int pixel_hits, strip_hits;
    int layers[TD_TARGET_LAYERS], layer_count; /* the first few of the seeder's layers that it has hits on */
} particle_hits;

static void note_hit(const td_planning *planning, const td_hit_columns *hits, int64_t row,
                     particle_hits *seen)
{
    const td_detector *detector = planning->request->detector;
    const bool is_pixel =
        detector->layers[td_detector_find_layer(detector, hits->volume_id[row], hits->layer_id[row])]
            .is_pixel;
    seen->pixel_hits += is_pixel;
    seen->strip_hits += !is_pixel;
    const int layer = td_seed_layer_of(planning, hits, row);
    bool is_new = layer >= 0 && seen->layer_count < TD_TARGET_LAYERS;
    for (int i = 0; i < seen->layer_count; i++)
        is_new &= seen->layers[i] != layer;
    if (is_new)
        seen->layers[seen->layer_count++] = layer;
}

/* Whether a track with all of the particle's hits would pass the fit's cuts on their number. */
static bool has_hits_enough(const td_fit_cuts *cuts, const td_particle *particle, const particle_hits *seen)
{
    if (seen->pixel_hits + seen->strip_hits < TD_MAX(cuts->min_hits, cuts->min_layers))
        return false;
    for (const td_eta_cuts *range = cuts->by_eta; range < cuts->by_eta + cuts->eta_ranges; range++)
        if (sinh(fabs(particle->eta)) <= range->max_tau)
            return seen->pixel_hits + cuts->strip_hit_worth * seen->strip_hits >= range->min_hits &&
                   seen->pixel_hits >= range->min_pixel_hits;
    return cuts->eta_ranges == 0;
}

static bool is_target(const td_planning *planning, const float beam[3], const td_particle *particle,
                      const particle_hits *seen)
{
    const double beam_width = 0.1; /* mm: more than any collider's, so that a prompt particle always passes */
    const td_goal *goal = &planning->request->goal;
    const double *vertex = particle->vertex;
    return seen->layer_count == TD_TARGET_LAYERS && particle->pt >= goal->min_pt &&
           fabs(particle->eta) <= goal->max_eta &&
           fabs(vertex[2] - beam[2]) <= goal->max_z0 + goal->max_radius * sinh(fabs(particle->eta)) &&
           hypot(vertex[0] - beam[0], vertex[1] - beam[1]) <=
               fmax(goal->max_d0, goal->max_radius) + beam_width &&
           (!planning->selection || has_hits_enough(planning->selection, particle, seen));
}

td_code td_find_targets(const td_planning *planning, const td_labelled_event *event, int32_t *owners,
                        td_error *error)
{
    uint64_t *ids = td_new_array(event->particle_count, sizeof *ids);
    particle_hits *seen = td_new_array(event->particle_count, sizeof *seen);
    for (int64_t i = 0; ids && i < event->particle_count; i++)
        ids[i] = event->particles[i].id;
    td_id_index index = {0};
    const td_code code =
        ids && seen ? td_id_index_build(ids, event->particle_count, &index, error) : td_fail_memory(error);
    for (int64_t row = 0; code == TD_OK && row < event->hits.count; row++) {
        owners[row] = event->particle_id ? td_id_index_find(&index, event->particle_id[row]) : -1;
        if (owners[row] >= 0)
            note_hit(planning, &event->hits, row, &seen[owners[row]]);
    }
    for (int64_t row = 0; code == TD_OK && row < event->hits.count; row++)
        if (owners[row] >= 0 &&
            !is_target(planning, event->beam_spot, &event->particles[owners[row]], &seen[owners[row]]))
            owners[row] = -1;
    free(index.slots);
    free(seen);
    free(ids);
    return code;
}
