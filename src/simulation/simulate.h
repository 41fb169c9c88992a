/* A fast simulation of a tracker. The same settings always give the same event. */
#ifndef TD_SRC_SIMULATION_SIMULATE_H
#define TD_SRC_SIMULATION_SIMULATE_H

#include "src/datasets/labelled.h"
#include "src/simulation/settings.h"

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
