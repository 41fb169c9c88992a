/* Moves particles from surface to surface. A particle is always between two cylinders and between two planes.
 * So each step has only three surfaces to choose from: the cylinders on either side, and the plane ahead. */
#include "src/simulation/transport.h"

#include <stdlib.h>

#include "kernels/constants.h"
#include "src/simulation/generator.h"
#include "src/simulation/sensors.h"

static const double max_turn = M_PI; /* a real spiral goes on, but no finder follows it */

static int compare_surfaces(const void *left, const void *right)
{
    const td_surface *a = left, *b = right;
    if (a->position != b->position)
        return a->position < b->position ? -1 : 1;
    return a->has_sensors != b->has_sensors ? a->has_sensors - b->has_sensors : (int)(a->layer - b->layer);
}

static void add_surfaces(td_simulator *simulator, const td_detector_layer *layers, int count,
                         bool has_sensors)
{
    for (const td_detector_layer *layer = layers; layer < layers + count; layer++) {
        td_surface_list *list = layer->is_barrel ? &simulator->cylinders : &simulator->planes;
        const double middle =
            (layer->is_barrel ? layer->r_min + layer->r_max : layer->z_min + layer->z_max) / 2;
        list->surfaces[list->count++] = (td_surface){middle, layer, has_sensors};
        simulator->r_limit = fmax(simulator->r_limit, layer->r_max);
    }
}

void td_transport_prepare(td_simulator *simulator)
{
    const td_detector *detector = simulator->detector;
    add_surfaces(simulator, detector->layers, detector->layer_count, true);
    add_surfaces(simulator, detector->supports, detector->support_count, false);
    qsort(simulator->cylinders.surfaces, (size_t)simulator->cylinders.count, sizeof(td_surface),
          compare_surfaces);
    qsort(simulator->planes.surfaces, (size_t)simulator->planes.count, sizeof(td_surface), compare_surfaces);
}

/* Which surfaces a particle is between: `shell` cylinders lie inside it, and `slab` planes at lower z. */
typedef struct {
    int shell, slab;
} gap;

static int count_below(const td_surface_list *list, double position)
{
    int count = 0;
    while (count < list->count && list->surfaces[count].position < position)
        count++;
    return count;
}

typedef struct {
    double path;
    const td_surface *surface; /* NULL if the particle has escaped */
    gap beyond;                /* where it is once it has crossed that surface */
} step;

static void keep_shorter(step *best, step other)
{
    if (other.path < best->path)
        *best = other;
}

static step next_step(const td_simulator *simulator, const td_helix *helix, td_helix_offset offset, gap at)
{
    step best = {td_helix_path_to_radius(helix, offset, simulator->r_limit + 1, true)};
    const td_surface *cylinders = simulator->cylinders.surfaces;
    if (at.shell < simulator->cylinders.count)
        keep_shorter(&best, (step){td_helix_path_to_radius(helix, offset, cylinders[at.shell].position, true),
                                   &cylinders[at.shell],
                                   {at.shell + 1, at.slab}});
    if (at.shell > 0)
        keep_shorter(&best,
                     (step){td_helix_path_to_radius(helix, offset, cylinders[at.shell - 1].position, false),
                            &cylinders[at.shell - 1],
                            {at.shell - 1, at.slab}});
    const int ahead = helix->tau > 0 ? at.slab : at.slab - 1;
    if (helix->tau != 0 && ahead >= 0 && ahead < simulator->planes.count) {
        const td_surface *plane = &simulator->planes.surfaces[ahead];
        keep_shorter(&best, (step){(plane->position - helix->z) / helix->tau,
                                   plane,
                                   {at.shell, helix->tau > 0 ? ahead + 1 : ahead}});
    }
    return best;
}

/* Finds the next step, and sets the helix's curvature by the field half way along it. */
static step plan_step(const td_simulator *simulator, td_flight *flight, gap at)
{
    td_helix *helix = &flight->helix;
    const double q_over_pt = flight->origin.charge / flight->pt;
    const float here =
        td_detector_field(simulator->detector, (float)hypot(helix->x, helix->y), (float)helix->z);
    helix->curvature = td_helix_curvature(q_over_pt, here);
    const td_helix_offset offset = td_helix_offset_of(helix);
    const step guess = next_step(simulator, helix, offset, at);
    if (!guess.surface)
        return guess;
    const float midway = td_field_ahead(simulator->detector, helix, guess.path / 2);
    helix->curvature = td_helix_curvature(q_over_pt, midway);
    return midway == here ? guess : next_step(simulator, helix, offset, at);
}

static double material_crossed(const td_detector_layer *layer, const td_helix *helix)
{
    const double normal = layer->is_barrel ? td_helix_radial_share(helix) : helix->tau;
    return layer->material / fmax(fabs(normal) / hypot(1, helix->tau), 1.0 / TD_MAX_SLANT);
}

/* Deflects a particle by Highland's formula. A small share of kinks are made wider, for the tail that single
 * hard scatters give. */
static void scatter(td_random *random, td_flight *flight, double mass, double material)
{
    const double tail_share = 0.02, tail_width = 2.5; /* empirical */
    const double least_theta = 1e-4;                  /* radians from the beam, which keeps tau finite */
    td_helix *helix = &flight->helix;
    const double secant = hypot(1, helix->tau), momentum = flight->pt * secant;
    const double beta = momentum / hypot(momentum, mass);
    double sigma = td_highland(material) / (beta * momentum);
    if (td_random_chance(random, tail_share))
        sigma *= tail_width;
    helix->phi += td_random_normal(random, sigma * secant);
    double theta = atan2(1, helix->tau) + td_random_normal(random, sigma);
    theta = fmin(fmax(theta, least_theta), M_PI - least_theta);
    helix->tau = 1 / tan(theta);
    flight->pt = momentum * sin(theta);
}

/* Takes off the mean loss by ionisation, and what an electron radiates by Bethe and Heitler's law. */
static void lose_energy(td_simulator *simulator, td_flight *flight, double material)
{
    const double least_momentum = 0.01; /* GeV; a slower particle counts as stopped */
    const double mass = td_species_masses[simulator->particle], secant = hypot(1, flight->helix.tau);
    const double momentum = flight->pt * secant;
    double energy = hypot(momentum, mass) -
                    simulator->detector->ionisation * td_stopping_power(momentum, mass) * material;
    if (simulator->particle == TD_ELECTRON)
        energy *= exp(-td_random_gamma(&simulator->random, material / M_LN2));
    flight->stopped = energy < hypot(least_momentum, mass);
    if (!flight->stopped)
        flight->pt = sqrt(energy * energy - mass * mass) / secant;
}

static td_code cross(td_simulator *simulator, const td_surface *surface, td_flight *flight)
{
    const td_detector_layer *layer = surface->layer;
    const double r = hypot(flight->helix.x, flight->helix.y), z = flight->helix.z;
    const bool misses =
        layer->is_barrel ? z < layer->z_min || z > layer->z_max : r < layer->r_min || r > layer->r_max;
    /* A particle that misses the middle of a layer may still meet a module at its edge. */
    if (surface->has_sensors && (!misses || simulator->modules))
        TD_TRY(td_sensors_record(simulator, layer, flight));
    if (misses)
        return TD_OK;
    const double material = material_crossed(layer, &flight->helix);
    const double scatterer = layer->scattering > 0 ? layer->scattering : material;
    if (simulator->effects & TD_SCATTERING && scatterer > 0)
        scatter(&simulator->random, flight, td_species_masses[simulator->particle], scatterer);
    if (simulator->effects & TD_ENERGY_LOSS)
        lose_energy(simulator, flight, scatterer);
    if (simulator->effects & TD_SECONDARIES && flight->is_primary && !flight->stopped)
        TD_TRY(td_generate_secondaries(simulator, flight, material));
    return TD_OK;
}

td_code td_transport_particle(td_simulator *simulator, size_t index, bool is_primary)
{
    const td_particle origin = simulator->particles[index]; /* a copy, since secondaries move the array */
    const double *vertex = origin.vertex;
    td_flight flight = {.helix = {vertex[0], vertex[1], vertex[2], origin.phi, sinh(origin.eta)},
                        .pt = origin.pt,
                        .origin = origin,
                        .is_primary = is_primary};
    gap at = {count_below(&simulator->cylinders, hypot(vertex[0], vertex[1])),
              count_below(&simulator->planes, vertex[2])};
    double turn = 0;
    while (!flight.stopped) {
        const step next = plan_step(simulator, &flight, at);
        turn += fabs(flight.helix.curvature * next.path);
        if (!next.surface || turn > max_turn)
            break;
        flight.helix = td_helix_advance(flight.helix, next.path);
        at = next.beyond;
        TD_TRY(cross(simulator, next.surface, &flight));
    }
    simulator->particles[index].hit_count = flight.origin.hit_count;
    return TD_OK;
}
