#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/array.h"
#include "src/simulation/simulator.h"

enum { MAX_ITEMS = 1 << 23, FIRST_CAPACITY = 256 };
/* As in TrackML, a particle's id packs its collision, its primary, and its number among the secondaries. */
enum { COLLISION_SHIFT = 52, PRIMARY_SHIFT = 36, SECONDARY_SHIFT = 24 };

/* `items`, moved if need be, with room for one more. NULL sets the error. */
static void *with_room(void *items, size_t count, size_t *capacity, size_t item_size, td_error *error)
{
    if (count < *capacity)
        return items;
    *capacity = TD_MAX(2 * count, FIRST_CAPACITY);
    void *grown = *capacity <= MAX_ITEMS ? reallocarray(items, *capacity, item_size) : NULL;
    if (!grown)
        td_error_set(error, TD_RESOURCE_EXHAUSTED,
                     "the event has no room for more than %zu hits or particles", count);
    return grown;
}

static td_code add_particle(td_simulator *simulator, const td_particle *particle)
{
    td_particle *particles = with_room(simulator->particles, simulator->particle_count,
                                       &simulator->particle_capacity, sizeof *particles, simulator->error);
    if (!particles)
        return TD_RESOURCE_EXHAUSTED;
    simulator->particles = particles;
    particles[simulator->particle_count++] = *particle;
    return TD_OK;
}

td_code td_simulator_add_hit(td_simulator *simulator, const td_simulated_hit *hit)
{
    td_simulated_hit *hits = with_room(simulator->hits, simulator->hit_count, &simulator->hit_capacity,
                                       sizeof *hits, simulator->error);
    if (!hits)
        return TD_RESOURCE_EXHAUSTED;
    simulator->hits = hits;
    hits[simulator->hit_count++] = *hit;
    return TD_OK;
}

/* Draws from (1 + pT / scale)^(1 - exponent) above the least pT, then keeps pT / (pT + scale) of the draws.
 */
static double draw_pt(td_random *random, const td_collision_settings *collisions, double scale)
{
    for (;;) {
        const double growth = exp(td_random_exponential(random) / (collisions->pt_exponent - 2));
        const double pt = (collisions->min_pt + scale) * growth - scale;
        if (td_random_chance(random, pt / (pt + scale)))
            return pt;
    }
}

static int draw_charge(td_random *random)
{
    return td_random_chance(random, 0.5) ? 1 : -1;
}

td_code td_simulator_interact(td_simulator *simulator, td_flight *flight, double material)
{
    const double softening = 0.15, spread = 0.5;   /* of the pT spectrum; in eta and phi */
    const double eta_share = 0.5;                  /* slow fragments fly at wider angles than their parent */
    const double stops_per_radiation_length = 0.5; /* by interactions and decays */
    const double clearance = 0.01;                 /* mm, so as not to cross this surface again */
    const td_collision_settings *collisions = &simulator->detector->collisions;
    td_random *random = &simulator->random;
    for (int left = td_random_poisson(random, collisions->secondaries * material); left > 0; left--) {
        const td_helix at = td_helix_advance(flight->helix, clearance);
        td_particle secondary = {.vertex = {at.x, at.y, at.z}};
        secondary.id = flight->origin.id + ((uint64_t)++flight->secondaries << SECONDARY_SHIFT);
        secondary.pt = draw_pt(random, collisions, softening * collisions->pt_scale);
        secondary.eta = eta_share * asinh(at.tau) + td_random_normal(random, spread);
        secondary.phi = remainder(at.phi + td_random_normal(random, spread), 2 * M_PI);
        secondary.charge = draw_charge(random);
        TD_TRY(add_particle(simulator, &secondary));
    }
    flight->stopped = td_random_chance(random, stops_per_radiation_length * material);
    return TD_OK;
}

void td_draw_primary(td_random *random, const td_collision_settings *collisions, td_particle *particle)
{
    particle->eta = td_random_uniform(random, -collisions->max_eta, collisions->max_eta);
    /* Forward particles are softer. */
    particle->pt =
        draw_pt(random, collisions, collisions->pt_scale / (1 + 0.015 * particle->eta * particle->eta));
    particle->phi = td_random_uniform(random, -M_PI, M_PI);
    particle->charge = draw_charge(random);
}

static td_code add_collision(td_simulator *simulator, uint64_t number)
{
    const td_collision_settings *collisions = &simulator->detector->collisions;
    td_random *random = &simulator->random;
    td_particle particle = {0};
    for (int axis = 0; axis < 3; axis++)
        particle.vertex[axis] =
            simulator->beam_spot[axis] + td_random_normal(random, simulator->detector->beam_size[axis]);
    const double activity = td_random_uniform(random, 0.6, 1.4);
    const int count = td_random_poisson(random, activity * collisions->particles);
    for (int i = 1; i <= count; i++) {
        particle.id = number << COLLISION_SHIFT | (uint64_t)i << PRIMARY_SHIFT;
        td_draw_primary(random, collisions, &particle);
        TD_TRY(add_particle(simulator, &particle));
    }
    return TD_OK;
}

static td_code add_background(td_simulator *simulator)
{
    const uint64_t collision = TD_MAX_PILEUP + 1; /* in the ids */
    const td_collision_settings *collisions = &simulator->detector->collisions;
    const td_background_settings *background = &simulator->detector->background;
    td_random *random = &simulator->random;
    const int count = td_random_poisson(random, background->particles);
    for (int i = 1; i <= count; i++) {
        const double r = td_random_uniform(random, background->r[0], background->r[1]);
        const double bearing = td_random_uniform(random, -M_PI, M_PI);
        td_particle particle = {.vertex = {r * cos(bearing), r * sin(bearing)}};
        particle.vertex[2] = td_random_uniform(random, background->z[0], background->z[1]);
        particle.id = collision << COLLISION_SHIFT | (uint64_t)i << PRIMARY_SHIFT;
        particle.eta = td_random_uniform(random, -collisions->max_eta, collisions->max_eta);
        particle.pt = draw_pt(random, collisions, background->pt_scale);
        particle.phi = td_random_uniform(random, -M_PI, M_PI);
        particle.charge = draw_charge(random);
        TD_TRY(add_particle(simulator, &particle));
    }
    return TD_OK;
}

/* An order that says nothing of which hits share a particle. */
static int compare_hits(const void *left, const void *right)
{
    const td_simulated_hit *a = left, *b = right;
    if (a->layer != b->layer)
        return a->layer < b->layer ? -1 : 1;
    if (a->module_id != b->module_id)
        return a->module_id - b->module_id;
    for (int axis = 0; axis < 3; axis++)
        if (a->position[axis] != b->position[axis])
            return a->position[axis] < b->position[axis] ? -1 : 1;
    return (a->particle_id > b->particle_id) - (a->particle_id < b->particle_id);
}

static td_code gather_hits(td_simulator *simulator, td_labelled_event *event)
{
    const int64_t count = (int64_t)simulator->hit_count;
    float *x = td_new_array(count, sizeof *x), *y = td_new_array(count, sizeof *y),
          *z = td_new_array(count, sizeof *z);
    int32_t *volume_id = td_new_array(count, sizeof *volume_id),
            *layer_id = td_new_array(count, sizeof *layer_id);
    event->hits = (td_hit_columns){x, y, z, volume_id, layer_id, count};
    event->hit_id = td_new_array(count, sizeof *event->hit_id);
    event->particle_id = td_new_array(count, sizeof *event->particle_id);
    event->module_id = td_new_array(count, sizeof *event->module_id);
    event->true_hits = td_new_array(count, sizeof *event->true_hits);
    if (!x || !y || !z || !volume_id || !layer_id || !event->hit_id || !event->particle_id ||
        !event->module_id || !event->true_hits)
        return td_fail_memory(simulator->error);

    if (count > 0)
        qsort(simulator->hits, simulator->hit_count, sizeof *simulator->hits, compare_hits);
    for (int64_t row = 0; row < count; row++) {
        const td_simulated_hit *hit = &simulator->hits[row];
        x[row] = hit->position[0];
        y[row] = hit->position[1];
        z[row] = hit->position[2];
        volume_id[row] = hit->layer->volume_id;
        layer_id[row] = hit->layer->layer_id;
        event->hit_id[row] = row + 1;
        event->particle_id[row] = hit->particle_id;
        event->module_id[row] = hit->module_id;
        event->true_hits[row] = hit->truth;
    }
    return TD_OK;
}

td_random td_event_random(const td_simulation *simulation)
{
    td_random mixer = {simulation->seed};
    mixer.state = td_random_bits(&mixer) + simulation->event_number;
    return (td_random){td_random_bits(&mixer)};
}

static td_simulator start(const td_detector *detector, const td_simulation *simulation, td_error *error)
{
    return (td_simulator){.detector = detector,
                          .effects = simulation->effects,
                          .beam_spot = simulation->beam_spot ? simulation->beam_spot : detector->beam_spot,
                          .modules = simulation->modules,
                          .random = td_event_random(simulation),
                          .error = error};
}

/* Unless `code` is a failure, follows the particles and fills the event. Frees the simulator's arrays. */
static td_code finish(td_simulator *simulator, td_code code, td_labelled_event *event)
{
    td_transport_prepare(simulator);
    const size_t primaries = simulator->particle_count;
    for (size_t i = 0; code == TD_OK && i < simulator->particle_count; i++)
        code = td_transport_particle(simulator, i, i < primaries);
    if (simulator->effects & TD_NOISE)
        for (int i = 0; code == TD_OK && i < simulator->detector->layer_count; i++)
            code = td_sensors_add_noise(simulator, &simulator->detector->layers[i]);

    *event = (td_labelled_event){.particles = simulator->particles,
                                 .particle_count = (int64_t)simulator->particle_count};
    memcpy(event->beam_spot, simulator->beam_spot, sizeof event->beam_spot);
    if (code == TD_OK)
        code = gather_hits(simulator, event);
    free(simulator->hits);
    if (code != TD_OK)
        td_labelled_event_free(event);
    return code;
}

td_code td_simulate_event(const td_detector *detector, const td_simulation *simulation, int pileup,
                          td_labelled_event *event, td_error *error)
{
    td_simulator simulator = start(detector, simulation, error);
    td_code code = TD_OK;
    pileup = pileup == TD_USUAL_PILEUP ? detector->collisions.pileup : pileup;
    if (pileup < 0 || pileup > TD_MAX_PILEUP)
        code = td_fail(error, TD_INVALID_ARGUMENT, "the pile-up must be from 0 to %d", TD_MAX_PILEUP);
    for (int number = 1; code == TD_OK && number <= pileup; number++)
        code = add_collision(&simulator, (uint64_t)number);
    if (code == TD_OK && simulation->effects & TD_NOISE && detector->background.particles > 0)
        code = add_background(&simulator);
    return finish(&simulator, code, event);
}

static td_code add_given(td_simulator *simulator, td_particle particle, int64_t index)
{
    const double *vertex = particle.vertex;
    if (!(particle.pt > 0 && fabs(particle.eta) < 10) || particle.charge == 0 ||
        !isfinite(particle.pt + particle.phi + vertex[0] + vertex[1] + vertex[2]))
        return td_fail(simulator->error, TD_INVALID_ARGUMENT,
                       "particle %" PRId64 " needs a charge, pT above 0, |eta| below 10 and finite values",
                       index);
    particle.id = (uint64_t)index + 1;
    particle.hit_count = 0;
    return add_particle(simulator, &particle);
}

td_code td_simulate_particles(const td_detector *detector, const td_simulation *simulation,
                              const td_particle *particles, int64_t count, td_labelled_event *event,
                              td_error *error)
{
    td_simulator simulator = start(detector, simulation, error);
    td_code code = TD_OK;
    for (int64_t i = 0; code == TD_OK && i < count; i++)
        code = add_given(&simulator, particles[i], i);
    return finish(&simulator, code, event);
}
