/* Makes a simulated event's particles: those of collisions, of the background, and of interactions in
 * material. */
#ifndef TD_SRC_SIMULATION_GENERATOR_H
#define TD_SRC_SIMULATION_GENERATOR_H

#include "src/simulation/simulator.h"

/* Draws the pT, eta, phi and charge of one particle from a collision. Its other members are left as they
 * are. */
void td_draw_primary(td_random *random, const td_collision_settings *collisions, td_particle *particle);

/* Adds the particles of one collision, at a random point of the beam spot. `number` counts from 1, and goes
 * into their ids. */
td_code td_generate_collision(td_simulator *simulator, uint64_t number);

/* Adds the particles of the detector's "background". */
td_code td_generate_background(td_simulator *simulator);

/* Adds the particles, if any, that a primary knocks out of `material` radiation lengths. It may also stop the
 * primary. */
td_code td_generate_secondaries(td_simulator *simulator, td_flight *flight, double material);

#endif
