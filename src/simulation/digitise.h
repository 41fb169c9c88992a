/* Turns simulated crossings into fired cells. */
#ifndef TD_SRC_SIMULATION_DIGITISE_H
#define TD_SRC_SIMULATION_DIGITISE_H

#include "src/datasets/cells.h"
#include "src/simulation/settings.h"

/* The caller frees the cells of these calls; they are zeroed on failure. */

/* The cells that the particles of an event cross, each with the length of the path in it as its charge. The
 * event must have been simulated on this table, which must pass td_module_table_check_cells. */
td_code td_digitise(const td_labelled_event *event, const td_module_table *table, td_cells *cells,
                    td_error *error);
/* Those of a simulated event, on the modules of td_module_table_make. */
td_code td_simulate_cells(const td_detector *detector, td_simulation simulation, int pileup, td_cells *cells,
                          td_error *error);

#endif
