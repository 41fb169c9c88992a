/* An event's fired cells, whether simulated or read from files. */
#ifndef TD_SRC_DATASETS_CELLS_H
#define TD_SRC_DATASETS_CELLS_H

#include "src/datasets/labelled.h"
#include "src/io/event_file.h"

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

/* Reads a cell file of ACTS, or of TrackML, whose modules are in the EVENT-hits file beside it. The caller
 * frees the cells; they are zeroed on failure. */
td_code td_read_current_cells(td_event_file *file, td_cells *cells, td_error *error);
/* The same, for a file that must hold one event. */
td_code td_read_cells(const char *path, td_cells *cells, td_error *error);

#endif
