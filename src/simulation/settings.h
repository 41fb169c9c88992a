/* What a caller chooses about a simulated event, whether of a tracker or of a calorimeter. */
#ifndef TD_SRC_SIMULATION_SETTINGS_H
#define TD_SRC_SIMULATION_SETTINGS_H

#include "src/detector/modules.h"
#include "src/detector/species.h"
#include "src/simulation/random.h"

/* The effects that a simulation can include. With none, a particle leaves one exact hit in the middle of each
 * layer that it crosses. */
typedef enum {
    TD_SMEARING = 1 << 0,    /* hits are moved by their layer's resolution and phi_shift */
    TD_SCATTERING = 1 << 1,  /* material deflects particles */
    TD_HOLES = 1 << 2,       /* a crossing may leave no hit, by the layer's efficiency */
    TD_OVERLAPS = 1 << 3,    /* modules are staggered in depth, and a crossing may meet several */
    TD_NOISE = 1 << 4,       /* noise hits, and the detector's background particles */
    TD_SECONDARIES = 1 << 5, /* material makes new particles, and stops some */
    TD_ENERGY_LOSS = 1 << 6, /* material slows particles, and makes electrons radiate */
    TD_ALL_EFFECTS = (1 << 7) - 1,
} td_effect;

/* In place of a number of collisions, this asks for the number that the detector file gives. */
enum { TD_USUAL_PILEUP = -1 };

/* Resolves TD_USUAL_PILEUP where there is no detector file to ask. 200 is the pile-up of the High-Luminosity
 * LHC. */
static inline int td_pileup_or_200(int pileup)
{
    return pileup == TD_USUAL_PILEUP ? 200 : pileup;
}

/* Which event to simulate, and how. Its pointers are borrowed. */
typedef struct {
    uint64_t seed;
    uint64_t event_number;  /* each number gives another event from the same seed */
    unsigned effects;       /* td_effect flags */
    const float *beam_spot; /* x, y and z of the collisions' centre; NULL for the detector's */
    /* With a table, hits lie on its modules, whose shapes alone decide where they overlap. With NULL, layers
     * are smooth cylinders and planes. */
    const td_module_table *modules;
    td_species particle; /* what every particle is */
} td_simulation;

/* The generator for this seed and event number. Both are hashed, so that nearby numbers give unrelated
 * events. */
static inline td_random td_event_random(const td_simulation *simulation)
{
    td_random mixer = {simulation->seed};
    mixer.state = td_random_bits(&mixer) + simulation->event_number;
    return (td_random){td_random_bits(&mixer)};
}

#endif
