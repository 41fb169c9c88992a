/* Loads the detector that a command is to simulate, with its sensor modules. */
#ifndef TD_CLIENT_TRACKCTL_SIMULATION_SIMULATED_DETECTOR_H
#define TD_CLIENT_TRACKCTL_SIMULATION_SIMULATED_DETECTOR_H

#include "src/simulation/setup.h"

/* As td_load_simulated_detector, and a detector that is not found is blamed on the option --detector. */
td_code load_simulated_detector(const char *name, td_module_choice choice, td_detector **detector,
                                td_module_table **modules, td_error *error);

#endif
