/* Moves simulated particles through the detector, from surface to surface. */
#ifndef TD_SRC_SIMULATION_TRANSPORT_H
#define TD_SRC_SIMULATION_TRANSPORT_H

#include "src/simulation/simulator.h"

void td_transport_prepare(td_simulator *simulator);
td_code td_transport_particle(td_simulator *simulator, size_t index, bool is_primary);

#endif
