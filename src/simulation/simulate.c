#include "src/simulation/simulate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/array.h"
#include "src/simulation/generator.h"
#include "src/simulation/sensors.h"
#include "src/simulation/transport.h"

/* Orders hits by layer, module and position, so that their order does not give away which share a
 * particle. */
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

static td_simulator start(const td_detector *detector, const td_simulation *simulation, td_error *error)
{
    return (td_simulator){.detector = detector,
                          .effects = simulation->effects,
                          .particle = simulation->particle,
                          .beam_spot = simulation->beam_spot ? simulation->beam_spot : detector->beam_spot,
                          .modules = simulation->modules,
                          .random = td_event_random(simulation),
                          .error = error};
}

/* Unless `code` is a failure, follows the particles and fills in the event. Either way, the simulator's
 * arrays are freed or pass to the event. */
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
        code = td_generate_collision(&simulator, (uint64_t)number);
    if (code == TD_OK && simulation->effects & TD_NOISE && detector->background.particles > 0)
        code = td_generate_background(&simulator);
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
    return td_simulator_add_particle(simulator, &particle);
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
