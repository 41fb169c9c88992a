#include "src/simulation/sensors.h"

/* Without a module table, a hit's module_id numbers a sector in phi of a "sheet". A layer has a sheet for
 * each hit that one crossing leaves in it. */
enum { SECTORS = 32 };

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
    double phi = atan2f(position[1], position[0]);
    const double tilt = td_strip_tilt(layer, r, phi);
    const double across = td_random_normal(random, layer->resolution[0]);
    const double along = td_random_normal(random, layer->resolution[1]);
    const double depth = layer->depth_error > 0 ? td_random_normal(random, layer->depth_error) : 0;
    if (layer->is_barrel) {
        phi += (layer->phi_shift + across) / r;
        z = fmin(fmax(z + along, layer->z_min), layer->z_max);
        r += depth;
    } else {
        const double moved =
            fmin(fmax(r + along * cos(tilt) - across * sin(tilt), layer->r_min), layer->r_max);
        phi += (layer->phi_shift + across / cos(tilt) + (moved - r) * tan(tilt)) / r;
        r = moved;
        z += depth;
    }
    position[0] = (float)(r * cos(phi));
    position[1] = (float)(r * sin(phi));
    position[2] = (float)z;
}

/* Moves a helix from the middle of the layer to `depth`, where -1 and 1 are its two faces. Returns false, and
 * leaves it where it was, if that point is beyond the layer's edge. */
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

static bool is_dead(const td_simulator *simulator, const td_simulated_hit *hit)
{
    return td_detector_is_dead(simulator->detector, (int)(hit->layer - simulator->detector->layers),
                               simulator->modules ? hit->module_id : TD_NO_MODULE, hit->position);
}

/* Adds the hit that a particle makes at `at`, unless the module is dead. `hit` has its true position. */
static td_code record(td_simulator *simulator, td_flight *flight, const td_helix *at, td_simulated_hit hit)
{
    if (is_dead(simulator, &hit))
        return TD_OK;
    hit.particle_id = flight->origin.id;
    hit.truth.momentum[0] = (float)(flight->pt * cos(at->phi));
    hit.truth.momentum[1] = (float)(flight->pt * sin(at->phi));
    hit.truth.momentum[2] = (float)(flight->pt * at->tau);
    if (simulator->effects & TD_SMEARING)
        smear(&simulator->random, &hit);
    flight->origin.hit_count++;
    return td_simulator_add_hit(simulator, &hit);
}

/* Moves a helix to the module's plane by Newton's method. Returns false if it does not get there, or misses
 * the module. */
static bool move_to_module(const td_sensor_module *module, td_helix *helix)
{
    enum { STEPS = 3 }; /* a helix is nearly straight across a layer, so few are needed */
    const double *normal = module->axes[2], near = 1e-3; /* mm: this near counts as on the plane */
    for (int step = 0; step <= STEPS; step++) {
        const double point[] = {helix->x, helix->y, helix->z}, height = td_module_offset(module, 2, point);
        if (fabs(height) < near)
            return td_module_covers(module, point);
        *helix = td_helix_advance(*helix, -height / (normal[0] * cos(helix->phi) +
                                                     normal[1] * sin(helix->phi) + normal[2] * helix->tau));
    }
    return false;
}

static const td_module_layer *modules_of(const td_simulator *simulator, const td_detector_layer *layer)
{
    return &simulator->modules->layers[layer - simulator->detector->layers];
}

static td_code record_on_modules(td_simulator *simulator, const td_detector_layer *layer, td_flight *flight)
{
    const td_module_layer *list = modules_of(simulator, layer);
    const td_helix *helix = &flight->helix;
    const double r = hypot(helix->x, helix->y), phi = atan2(helix->y, helix->x);
    /* How far the particle goes, across the beam and along it, while it is within the layer. */
    const double path = layer->is_barrel ? (layer->r_max - layer->r_min) / fabs(td_helix_radial_share(helix))
                                         : (layer->z_max - layer->z_min) / fabs(helix->tau);
    const double reach = fmin(list->reach + path / r, M_PI), depth = path * fabs(helix->tau);
    const int32_t first = list->count > 0 ? td_module_after_phi(list, phi - reach) : 0;
    for (int32_t i = 0; i < list->count; i++) {
        const td_sensor_module *module = &list->modules[(first + i) % list->count];
        const double turn = fabs(module->phi - phi);
        if (fmin(turn, 2 * M_PI - turn) > reach)
            break;
        td_helix at = *helix;
        if (fabs(module->centre[2] - at.z) > module->size + depth || !move_to_module(module, &at) ||
            (simulator->effects & TD_HOLES && !td_random_chance(&simulator->random, layer->efficiency)))
            continue;
        td_simulated_hit hit = hit_at(layer, 0, at.x, at.y, at.z);
        hit.module_id = module->id;
        TD_TRY(record(simulator, flight, &at, hit));
    }
    return TD_OK;
}

td_code td_sensors_record(td_simulator *simulator, const td_detector_layer *layer, td_flight *flight)
{
    if (simulator->modules)
        return record_on_modules(simulator, layer, flight);
    td_random *random = &simulator->random;
    if (simulator->effects & TD_HOLES && !td_random_chance(random, layer->efficiency))
        return TD_OK;
    const bool staggered = simulator->effects & TD_OVERLAPS;
    const int sheets = 1 + (staggered ? td_random_poisson(random, layer->overlap) : 0);
    for (int sheet = 0; sheet < sheets; sheet++) {
        td_helix at = flight->helix;
        if (staggered) {
            /* Each sheet has a slice of the layer's depth. Keeping off its faces keeps two hits apart. */
            const double depth = 2 * (sheet + td_random_uniform(random, 0.1, 0.9)) / sheets - 1;
            if (!move_to_depth(layer, depth, &at) && sheet > 0)
                continue;
        }
        TD_TRY(record(simulator, flight, &at, hit_at(layer, sheet, at.x, at.y, at.z)));
    }
    return TD_OK;
}

static td_simulated_hit noise_in_layer(td_random *random, const td_detector_layer *layer)
{
    const double r = sqrt(td_random_uniform(random, pow(layer->r_min, 2), pow(layer->r_max, 2)));
    const double phi = td_random_uniform(random, -M_PI, M_PI);
    const double z = td_random_uniform(random, layer->z_min, layer->z_max);
    return hit_at(layer, 0, r * cos(phi), r * sin(phi), z);
}

static td_simulated_hit noise_on_module(td_random *random, const td_detector_layer *layer,
                                        const td_module_layer *list)
{
    const td_sensor_module *module = &list->modules[td_random_bits(random) % (uint64_t)list->count];
    const double across = td_random_uniform(random, -1, 1);
    double point[3];
    td_module_point(module, across, td_random_uniform(random, -1, 1), point);
    td_simulated_hit hit = hit_at(layer, 0, point[0], point[1], point[2]);
    hit.module_id = module->id;
    return hit;
}

td_code td_sensors_add_noise(td_simulator *simulator, const td_detector_layer *layer)
{
    td_random *random = &simulator->random;
    const td_module_layer *list = simulator->modules ? modules_of(simulator, layer) : NULL;
    for (int left = list && list->count == 0 ? 0 : td_random_poisson(random, layer->noise); left > 0;
         left--) {
        const td_simulated_hit hit =
            list ? noise_on_module(random, layer, list) : noise_in_layer(random, layer);
        if (!is_dead(simulator, &hit))
            TD_TRY(td_simulator_add_hit(simulator, &hit));
    }
    return TD_OK;
}
