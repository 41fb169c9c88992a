/* Moves simulated particles through the detector, from surface to surface. */
#ifndef TD_SRC_SIMULATION_TRANSPORT_H
#define TD_SRC_SIMULATION_TRANSPORT_H

#include "src/simulation/simulator.h"

/* Lists the detector's surfaces in the simulator. Call it once, before any particle is moved. */
void td_transport_prepare(td_simulator *simulator);

/* Follows the simulator's particle at `index` to its end, adding its hits. Any secondaries are appended to
 * the particles, for the caller to follow in turn. */
td_code td_transport_particle(td_simulator *simulator, size_t index, bool is_primary);

#endif
