#include "src/simulation/generator.h"

/* As in TrackML, a particle's id packs the numbers of its collision, of its primary, and of itself among that
 * primary's secondaries. */
enum { COLLISION_SHIFT = 52, PRIMARY_SHIFT = 36, SECONDARY_SHIFT = 24 };

/* Draws from pT (1 + pT / scale)^-exponent above the least pT, by rejection. It draws from (1 + pT /
 * scale)^(1 - exponent), which can be inverted, and keeps a share pT / (pT + scale) of the draws. */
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

td_code td_generate_secondaries(td_simulator *simulator, td_flight *flight, double material)
{
    /* The first four numbers are empirical. They set how crowded an event is, and model no real interaction.
     */
    const double softening = 0.15; /* the secondaries' pt_scale, as a share of the primaries' */
    const double spread = 0.5;     /* of their directions, in eta and in phi */
    const double eta_share = 0.5;  /* of the parent's eta: slow fragments fly at wider angles */
    const double stops_per_radiation_length = 0.5; /* by interactions and decays */
    const double clearance = 0.01;                 /* mm, so as not to cross this surface again */
    const td_collision_settings *collisions = &simulator->detector->collisions;
    td_random *random = &simulator->random;
    for (int left = td_random_poisson(random, collisions->secondaries * material); left > 0; left--) {
        const td_helix at = td_helix_advance(flight->helix, clearance);
        td_particle secondary = {.vertex = {at.x, at.y, at.z}, .is_secondary = true};
        secondary.id = flight->origin.id + ((uint64_t)++flight->secondaries << SECONDARY_SHIFT);
        secondary.pt = draw_pt(random, collisions, softening * collisions->pt_scale);
        secondary.eta = eta_share * asinh(at.tau) + td_random_normal(random, spread);
        secondary.phi = remainder(at.phi + td_random_normal(random, spread), 2 * M_PI);
        secondary.charge = draw_charge(random);
        TD_TRY(td_simulator_add_particle(simulator, &secondary));
    }
    flight->stopped = td_random_chance(random, stops_per_radiation_length * material);
    return TD_OK;
}

void td_draw_primary(td_random *random, const td_collision_settings *collisions, td_particle *particle)
{
    particle->eta = td_random_uniform(random, -collisions->max_eta, collisions->max_eta);
    const double forward_softening = 0.015; /* empirical: it lowers the scale of pT by 19% at eta 4 */
    particle->pt = draw_pt(random, collisions,
                           collisions->pt_scale / (1 + forward_softening * particle->eta * particle->eta));
    particle->phi = td_random_uniform(random, -M_PI, M_PI);
    particle->charge = draw_charge(random);
}

td_code td_generate_collision(td_simulator *simulator, uint64_t number)
{
    const td_collision_settings *collisions = &simulator->detector->collisions;
    td_random *random = &simulator->random;
    td_particle particle = {0};
    for (int axis = 0; axis < 3; axis++)
        particle.vertex[axis] =
            simulator->beam_spot[axis] + td_random_normal(random, simulator->detector->beam_size[axis]);
    const double activity = td_random_uniform(random, 0.6, 1.4); /* some collisions are busier than others */
    const int count = td_random_poisson(random, activity * collisions->particles);
    for (int i = 1; i <= count; i++) {
        particle.id = number << COLLISION_SHIFT | (uint64_t)i << PRIMARY_SHIFT;
        td_draw_primary(random, collisions, &particle);
        TD_TRY(td_simulator_add_particle(simulator, &particle));
    }
    return TD_OK;
}

td_code td_generate_background(td_simulator *simulator)
{
    const uint64_t collision = TD_MAX_PILEUP + 1; /* a number for their ids that no collision can have */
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
        TD_TRY(td_simulator_add_particle(simulator, &particle));
    }
    return TD_OK;
}
