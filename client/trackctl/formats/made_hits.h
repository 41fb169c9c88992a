/* A model that takes cells returns the hits that it made from them, among its other outputs. This sets those
 * hits apart. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_MADE_HITS_H
#define TD_CLIENT_TRACKCTL_FORMATS_MADE_HITS_H

#include "client/trackctl/base/tensor_list.h"
#include "src/datasets/cells.h"

/* Everything that result files need to know of those hits. */
typedef struct {
    tensor_list columns; /* the columns of a file of the hits; there are none if the model made no hits */
    int64_t *numbers;    /* 0, 1, 2 and so on: the data of the column hit_id */
    /* Only its hit count and `hit_id` are set. Seeds and tracks are written with these ids: for each made
     * hit, that of the input's hit that gave it the most charge, or its number if the cells name no hits. */
    td_labelled_event named;
} made_hits;

/* Moves the tensors of the made hits from `outputs` to `made`, if there are any. `cells` are those that were
 * sent, or zeroed if none were. Call made_hits_release afterwards, even after a failure. */
td_code made_hits_take(made_hits *made, tensor_list *outputs, const td_cells *cells, td_error *error);
void made_hits_release(made_hits *made);

#endif
