/* The hits that a model made from cells, as result files need them. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_MADE_HITS_H
#define TD_CLIENT_TRACKCTL_FORMATS_MADE_HITS_H

#include "client/trackctl/backend.h"
#include "src/datasets/cells.h"

/* The column of a file of made hits that names the hits of the cell file. */
#define SOURCE_ID_COLUMN "source_id"

typedef struct {
    tensor_list columns; /* those of a hits file; none if the model made no hits */
    int64_t *numbers;    /* from 0 */
    /* Only the count and the ids by which seeds and tracks name the hits: those of the cell file's hits that
     * gave each the most charge, or else `numbers`. */
    td_labelled_event named;
} made_hits;

/* Moves the hits out of `outputs`, if it has them. `cells` may be zeroed. Call made_hits_release afterwards,
 * even on failure. */
td_code made_hits_take(made_hits *made, tensor_list *outputs, const td_cells *cells, td_error *error);
void made_hits_release(made_hits *made);

#endif
