/* Turns simulated hits into the pixels and strips that they fire. */
#ifndef TD_SRC_SIMULATION_DIGITISE_H
#define TD_SRC_SIMULATION_DIGITISE_H

#include "src/datasets/cells.h"
#include "src/simulation/settings.h"

/* Lists the cells that each hit's particle passes through. A cell's charge is the length of the path in it,
 * in mm. The event must have been simulated on `table`, which must pass td_module_table_check_cells. The
 * caller frees `cells` with td_cells_free. On failure they are zeroed. */
td_code td_digitise(const td_labelled_event *event, const td_module_table *table, td_cells *cells,
                    td_error *error);

/* Simulates an event on the modules that td_module_table_make lays out, whatever `simulation.modules` is, and
 * gives only its cells. The caller frees them with td_cells_free. On failure they are zeroed. */
td_code td_simulate_cells(const td_detector *detector, td_simulation simulation, int pileup, td_cells *cells,
                          td_error *error);

#endif
