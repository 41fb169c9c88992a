/* Turns a simulated particle's crossings of layers into hits, and adds noise hits. */
#ifndef TD_SRC_SIMULATION_SENSORS_H
#define TD_SRC_SIMULATION_SENSORS_H

#include "src/simulation/simulator.h"

/* Adds the hits of a particle that has just reached the middle surface of `layer`: none, one, or several
 * where modules overlap. */
td_code td_sensors_record(td_simulator *simulator, const td_detector_layer *layer, td_flight *flight);

/* Adds one event's noise hits to a layer. */
td_code td_sensors_add_noise(td_simulator *simulator, const td_detector_layer *layer);

#endif
