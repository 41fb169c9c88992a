/* The state of one event while it is simulated, which the simulator's stages share: generator.h makes
 * particles, transport.h moves them, and sensors.h turns their crossings into hits. Other code uses
 * simulate.h. */
#ifndef TD_SRC_SIMULATION_SIMULATOR_H
#define TD_SRC_SIMULATION_SIMULATOR_H

#include "src/datasets/labelled.h"
#include "src/detector/helix.h"
#include "src/simulation/settings.h"

/* The middle of a layer or a support, as a cylinder or plane without ends. */
typedef struct {
    double position; /* mm: the cylinder's r, or the plane's z */
    const td_detector_layer *layer;
    bool has_sensors; /* false for a support */
} td_surface;

typedef struct {
    td_surface surfaces[2 * TD_MAX_LAYERS]; /* by rising position */
    int count;
} td_surface_list;

/* A hit as it is made, before the event's hits are sorted into columns. */
typedef struct {
    const td_detector_layer *layer;
    int32_t module_id;
    float position[3];    /* as measured */
    uint64_t particle_id; /* 0 for noise */
    td_true_hit truth;
} td_simulated_hit;

/* It owns `particles` and `hits`, and borrows the rest. */
typedef struct {
    const td_detector *detector;
    unsigned effects; /* td_effect flags */
    td_species particle;
    const float *beam_spot;
    const td_module_table *modules; /* NULL for smooth layers */
    td_random random;
    td_surface_list cylinders, planes;
    double r_limit; /* mm: the greatest radius of any layer or support */

    td_particle *particles;
    td_simulated_hit *hits;
    size_t particle_count, particle_capacity, hit_count, hit_capacity;
    td_error *error; /* where every stage reports its failure */
} td_simulator;

/* A particle in flight. */
typedef struct {
    td_helix helix;
    double pt;
    td_particle origin;       /* the particle as it was made, and its count of hits so far */
    int secondaries;          /* how many it has made so far */
    bool is_primary, stopped; /* only a primary makes secondaries */
} td_flight;

/* Appends a copy of the particle to the event. This may move `particles`. Fails if the event is too large. */
td_code td_simulator_add_particle(td_simulator *simulator, const td_particle *particle);

/* Appends a copy of the hit to the event. Fails if the event is too large. */
td_code td_simulator_add_hit(td_simulator *simulator, const td_simulated_hit *hit);

/* The field, in tesla, at `path` further along a helix. Only a field map depends on r, so only then is the
 * helix turned. */
static inline float td_field_ahead(const td_detector *detector, const td_helix *helix, double path)
{
    const td_helix there = detector->field_map.tesla ? td_helix_advance(*helix, path) : *helix;
    return td_detector_field(detector, (float)hypot(there.x, there.y), (float)(helix->z + helix->tau * path));
}

/* How much r grows for each mm of path: the cosine of the angle in x-y between the direction and the
 * radius. */
static inline double td_helix_radial_share(const td_helix *helix)
{
    return (helix->x * cos(helix->phi) + helix->y * sin(helix->phi)) / hypot(helix->x, helix->y);
}

#endif
