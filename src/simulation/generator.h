/* Makes a simulated event's particles: those of collisions, of the background, and of interactions in
 * material. */
#ifndef TD_SRC_SIMULATION_GENERATOR_H
#define TD_SRC_SIMULATION_GENERATOR_H

#include "src/simulation/simulator.h"

void td_draw_primary(td_random *random, const td_collision_settings *collisions, td_particle *particle);

td_code td_generate_collision(td_simulator *simulator, uint64_t number);
td_code td_generate_background(td_simulator *simulator);
td_code td_generate_secondaries(td_simulator *simulator, td_flight *flight, double material);

#endif
