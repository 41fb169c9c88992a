/* Turns a simulated particle's crossings of layers into hits, and adds noise hits. */
#ifndef TD_SRC_SIMULATION_SENSORS_H
#define TD_SRC_SIMULATION_SENSORS_H

#include "src/simulation/simulator.h"

td_code td_sensors_record(td_simulator *simulator, const td_detector_layer *layer, td_flight *flight);
td_code td_sensors_add_noise(td_simulator *simulator, const td_detector_layer *layer);

#endif
