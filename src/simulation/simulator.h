/* What the simulator's stages share: simulate.c makes particles, transport.c moves them, and sensors.c turns
 * their crossings into hits. */
#ifndef TD_SRC_SIMULATION_SIMULATOR_H
#define TD_SRC_SIMULATION_SIMULATOR_H

#include "src/datasets/labelled.h"
#include "src/detector/helix.h"
#include "src/simulation/settings.h"

/* The middle of a layer or support, extended without end. */
typedef struct {
    double position; /* r or z */
    const td_detector_layer *layer;
    bool has_sensors;
} td_surface;

typedef struct {
    td_surface surfaces[2 * TD_MAX_LAYERS]; /* by rising position */
    int count;
} td_surface_list;

typedef struct {
    const td_detector_layer *layer;
    int32_t module_id;
    float position[3];
    uint64_t particle_id;
    td_true_hit truth;
} td_simulated_hit;

typedef struct {
    const td_detector *detector;
    unsigned effects;
    const float *beam_spot;
    const td_module_table *modules;
    td_random random;
    td_surface_list cylinders, planes;
    double r_limit; /* nothing lies beyond */

    td_particle *particles;
    td_simulated_hit *hits;
    size_t particle_count, particle_capacity, hit_count, hit_capacity;
    td_error *error;
} td_simulator;

/* A particle in flight. */
typedef struct {
    td_helix helix;
    double pt;
    td_particle origin;
    int secondaries; /* made so far */
    bool is_primary, stopped;
} td_flight;

td_code td_simulator_add_particle(td_simulator *simulator, const td_particle *particle);
td_code td_simulator_add_hit(td_simulator *simulator, const td_simulated_hit *hit);
/* The field at this far along a helix. */
static inline float td_field_ahead(const td_detector *detector, const td_helix *helix, double path)
{
    const td_helix there = detector->field_map.tesla ? td_helix_advance(*helix, path) : *helix;
    return td_detector_field(detector, (float)hypot(there.x, there.y), (float)(helix->z + helix->tau * path));
}

/* The cosine of the angle in the xy plane between the direction and the radius. */
static inline double td_helix_radial_share(const td_helix *helix)
{
    return (helix->x * cos(helix->phi) + helix->y * sin(helix->phi)) / hypot(helix->x, helix->y);
}

#endif
