/* What a caller chooses about a simulated event, whether of a tracker or of a calorimeter. */
#ifndef TD_SRC_SIMULATION_SETTINGS_H
#define TD_SRC_SIMULATION_SETTINGS_H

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

static inline td_random td_event_random(const td_simulation *simulation)
{
    td_random mixer = {simulation->seed};
    mixer.state = td_random_bits(&mixer) + simulation->event_number;
    return (td_random){td_random_bits(&mixer)};
}

#endif
