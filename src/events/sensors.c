#include "src/events/simulator.h"

enum { SECTORS = 32 }; /* a simulated module is one sector in phi of one sheet of a layer */

static td_simulated_hit hit_at(const td_detector_layer *layer, int sheet, double x, double y, double z)
{
    const int sector = (int)((atan2(y, x) + M_PI) / (2 * M_PI) * SECTORS) % SECTORS;
    return (td_simulated_hit){.layer = layer,
                              .module_id = 1 + sheet * SECTORS + sector,
                              .position = {(float)x, (float)y, (float)z},
                              .truth.position = {(float)x, (float)y, (float)z}};
}

static void smear(td_random *random, td_simulated_hit *hit)
{
    const td_detector_layer *layer = hit->layer;
    float *position = hit->position;
    double r = hypotf(position[0], position[1]), z = position[2];
    const double phi = atan2f(position[1], position[0]) + layer->phi_shift / r +
                       td_random_normal(random, layer->resolution[0] / r);
    const double shift = td_random_normal(random, layer->resolution[1]);
    if (layer->is_barrel)
        z = fmin(fmax(z + shift, layer->z_min), layer->z_max);
    else
        r = fmin(fmax(r + shift, layer->r_min), layer->r_max);
    position[0] = (float)(r * cos(phi));
    position[1] = (float)(r * sin(phi));
    position[2] = (float)z;
}

/* Moves from the middle of the layer to `depth`, where -1 and 1 are its faces. False if that is off its edge.
 */
static bool move_to_depth(const td_detector_layer *layer, double depth, td_helix *helix)
{
    const double path = layer->is_barrel ? (layer->r_max - layer->r_min) / 2 / td_helix_radial_share(helix)
                                         : (layer->z_max - layer->z_min) / 2 / helix->tau;
    const td_helix moved = td_helix_advance(*helix, depth * path);
    const double r = hypot(moved.x, moved.y);
    if (!(r >= layer->r_min && r <= layer->r_max && moved.z >= layer->z_min && moved.z <= layer->z_max))
        return false;
    *helix = moved;
    return true;
}

td_code td_sensors_record(td_simulator *simulator, const td_detector_layer *layer, td_flight *flight)
{
    td_random *random = &simulator->random;
    if (simulator->effects & TD_HOLES && !td_random_chance(random, layer->efficiency))
        return TD_OK;
    const bool staggered = simulator->effects & TD_OVERLAPS;
    const int sheets = 1 + (staggered ? td_random_poisson(random, layer->overlap) : 0);
    for (int sheet = 0; sheet < sheets; sheet++) {
        td_helix at = flight->helix;
        if (staggered) {
            const double depth = 2 * (sheet + td_random_uniform(random, 0.1, 0.9)) / sheets - 1;
            if (!move_to_depth(layer, depth, &at) && sheet > 0)
                continue;
        }
        td_simulated_hit hit = hit_at(layer, sheet, at.x, at.y, at.z);
        hit.particle_id = flight->origin.id;
        hit.truth.momentum[0] = (float)(flight->pt * cos(at.phi));
        hit.truth.momentum[1] = (float)(flight->pt * sin(at.phi));
        hit.truth.momentum[2] = (float)(flight->pt * at.tau);
        if (simulator->effects & TD_SMEARING)
            smear(random, &hit);
        TD_TRY(td_simulator_add_hit(simulator, &hit));
        flight->origin.hit_count++;
    }
    return TD_OK;
}

td_code td_sensors_add_noise(td_simulator *simulator, const td_detector_layer *layer)
{
    td_random *random = &simulator->random;
    for (int left = td_random_poisson(random, layer->noise); left > 0; left--) {
        const double r = sqrt(td_random_uniform(random, pow(layer->r_min, 2), pow(layer->r_max, 2)));
        const double phi = td_random_uniform(random, -M_PI, M_PI);
        const double z = td_random_uniform(random, layer->z_min, layer->z_max);
        const td_simulated_hit hit = hit_at(layer, 0, r * cos(phi), r * sin(phi), z);
        TD_TRY(td_simulator_add_hit(simulator, &hit));
    }
    return TD_OK;
}
