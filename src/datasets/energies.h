/* Reads a calorimeter's event from a CSV file. */
#ifndef TD_SRC_DATASETS_ENERGIES_H
#define TD_SRC_DATASETS_ENERGIES_H

#include "src/io/event_file.h"

/* Reads the file's current event into the table's first column, `energy`, in order of cell id. Call
 * td_table_release afterwards, even on failure. */
td_code td_read_current_energies(td_event_file *file, td_table *table, td_error *error);

#endif
