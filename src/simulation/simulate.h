/* A fast simulation of a tracker. The same settings always give the same event. */
#ifndef TD_SRC_SIMULATION_SIMULATE_H
#define TD_SRC_SIMULATION_SIMULATE_H

#include "src/datasets/labelled.h"
#include "src/detector/modules.h"
#include "src/simulation/random.h"

/* With none of these, a particle leaves one exact hit in the middle of each layer that it crosses. */
typedef enum {
    TD_SMEARING = 1 << 0,
    TD_SCATTERING = 1 << 1,
    TD_HOLES = 1 << 2,
    TD_OVERLAPS =
        1 << 3, /* modules are staggered through a layer's thickness, and a crossing may meet several */
    TD_NOISE = 1 << 4,       /* and the detector's background particles */
    TD_SECONDARIES = 1 << 5, /* material makes new particles, and stops some */
    TD_ALL_EFFECTS = (1 << 6) - 1,
} td_effect;

enum { TD_USUAL_PILEUP = -1 }; /* the detector's */

/* For what has no detector file. */
static inline int td_pileup_or_200(int pileup)
{
    return pileup == TD_USUAL_PILEUP ? 200 : pileup;
}

typedef struct {
    uint64_t seed;
    uint64_t event_number;  /* each gives another event from one seed */
    unsigned effects;       /* td_effect flags */
    const float *beam_spot; /* x, y, z; NULL for the detector's. Given particles keep their own vertices */
    /* NULL for smooth layers. With a table, hits lie on its modules, which alone decide where they overlap.
     */
    const td_module_table *modules;
} td_simulation;

/* The random numbers of that seed and event number. */
td_random td_event_random(const td_simulation *simulation);

/* Sets the momentum and charge of a particle that a collision makes. */
void td_draw_primary(td_random *random, const td_collision_settings *collisions, td_particle *particle);

/* Both calls give hits sorted by layer and module, with ids from 1. The caller frees `event`; it is zeroed
 * on failure. A particle is followed until it leaves the detector or has made half a turn. */

/* Makes `pileup` collisions and a background, as the detector file describes them. */
td_code td_simulate_event(const td_detector *detector, const td_simulation *simulation, int pileup,
                          td_labelled_event *event, td_error *error);
/* Follows the caller's particles. They come first in the event, in order, with ids 1, 2, 3 and so on. */
td_code td_simulate_particles(const td_detector *detector, const td_simulation *simulation,
                              const td_particle *particles, int64_t count, td_labelled_event *event,
                              td_error *error);

#endif
