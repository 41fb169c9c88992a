/* An event's fired cells, whether simulated or read from files. */
#ifndef TD_SRC_EVENTS_CELLS_H
#define TD_SRC_EVENTS_CELLS_H

#include "src/events/simulate.h"

/* Owns all of its arrays. */
typedef struct {
    int32_t *volume_id, *layer_id, *module_id, *row, *column;
    float *charge;   /* NULL if a file has none */
    int64_t *hit_id; /* of the hit that fired each; NULL if a file does not say */
    int32_t *lines;  /* in the file; NULL if simulated */
    int64_t count;
} td_cells;

enum { TD_CELL_TENSORS = 6 };

/* Leaves the cells zeroed. Accepts zeroed ones. */
void td_cells_free(td_cells *cells);
/* Views the cells as a request's inputs, and returns their number. */
size_t td_cell_tensors(const td_cells *cells, td_tensor tensors[TD_CELL_TENSORS]);

/* The caller frees the cells of these calls; they are zeroed on failure. */

/* Reads a cell file of ACTS, or of TrackML, whose modules are in the EVENT-hits file beside it. */
td_code td_read_cells(const char *path, td_cells *cells, td_error *error);
/* The cells that the particles of an event cross, each with the length of the path in it as its charge. The
 * event must have been simulated on this table, which must pass td_module_table_check_cells. */
td_code td_digitise(const td_labelled_event *event, const td_module_table *table, td_cells *cells,
                    td_error *error);
/* Those of a simulated event, on the modules of td_module_table_make. */
td_code td_simulate_cells(const td_detector *detector, td_simulation simulation, int pileup, td_cells *cells,
                          td_error *error);

#endif
