/* Lets any hit model take cells. The clusterer runs first, and the kind then sees ordinary events of hits,
 * whose columns are already on the device. The hits follow the kind's own outputs in the reply. */
#ifndef TD_SRC_INTAKE_CELLS_H
#define TD_SRC_INTAKE_CELLS_H

#include "src/cells/clusterer.h"
#include "src/datasets/labelled.h"

struct td_cell_intake {
    td_clusterer clusterer;
    td_tensor_spec kind_inputs[TD_MAX_TENSORS]; /* as the kind declared them */
    size_t kind_input_count;
};

/* Reads a model's "cells" settings into `model->cells`. Call it while the kind loads. */
td_code td_cell_intake_load(td_model *model, const td_detector *detector, json_t *settings, td_error *error);
/* Once the kind has loaded: makes the model's inputs cells instead of hits, and adds the hits to its outputs.
 */
td_code td_cell_intake_declare(td_model *model, td_error *error);
/* Accepts NULL. */
void td_cell_intake_free(td_cell_intake *intake);

/* A model that takes cells uses these three instead of its kind's `check`, `run` and `sample`. The first two
 * call the kind's own, with the event's hits. */
td_code td_cell_intake_check(const td_model *model, td_event *event);
td_code td_cell_intake_run(const td_model *model, const void *placed_modules, const void *resident,
                           td_lane *lane, td_event *const *events, size_t count);
td_code td_cell_intake_sample(const td_model *model, const td_labelled_event *simulated, td_event *sample);

#endif
