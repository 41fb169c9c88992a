/* An event's cells, which are the pixels and strips that fired, whether simulated or read from files. */
#ifndef TD_SRC_DATASETS_CELLS_H
#define TD_SRC_DATASETS_CELLS_H

#include "src/datasets/labelled.h"
#include "src/io/event_file.h"

/* Columns with a row for each cell. It owns them all. */
typedef struct {
    /* A cell's row and column count from 0, along its module's axes u and v. */
    int32_t *volume_id, *layer_id, *module_id, *row, *column;
    float *charge;   /* in any unit; NULL if the file has none */
    int64_t *hit_id; /* the hit that fired the cell; NULL if the file does not say */
    int32_t *lines;  /* the cell's line in its file, for messages; NULL if simulated */
    int64_t count;
} td_cells;

enum { TD_CELL_TENSORS = 6 };

/* Frees the columns, and zeroes `cells`. Accepts zeroed cells. */
void td_cells_free(td_cells *cells);

/* Fills in tensors that view the cells as a model's inputs. Returns their number, which is one less without
 * charges. */
size_t td_cell_tensors(const td_cells *cells, td_tensor tensors[TD_CELL_TENSORS]);

/* Reads the current event of a file of cells, in ACTS's layout or TrackML's. TrackML's cells name no modules,
 * so those come from the EVENT-hits file beside it. The caller frees the cells with td_cells_free. On failure
 * they are zeroed. */
td_code td_read_current_cells(td_event_file *file, td_cells *cells, td_error *error);

/* Opens a file, reads it with td_read_current_cells, and closes it. Fails if it holds several events. */
td_code td_read_cells(const char *path, td_cells *cells, td_error *error);

#endif
