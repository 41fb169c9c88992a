/* The inputs of a model that takes cells, and the clusterer's first step: checking them and sending them to
 * the device. */
#ifndef TD_SRC_CELLS_INPUTS_H
#define TD_SRC_CELLS_INPUTS_H

#include "src/core/event.h"
#include "src/detector/modules.h"
#include "src/device/device.h"

/* The slots of the first inputs of a model that takes cells. */
enum {
    TD_CELL_VOLUME_ID,
    TD_CELL_LAYER_ID,
    TD_CELL_MODULE_ID,
    TD_CELL_ROW,
    TD_CELL_COLUMN,
    TD_CELL_CHARGE,
    TD_CELL_INPUTS
};

extern const td_tensor_spec td_cell_inputs[TD_CELL_INPUTS];

static inline int64_t td_cell_count(const td_event *event)
{
    return event->bound[TD_CELL_ROW]->shape[0];
}

/* Gives an error to each event with a cell that is on no module, or with too many on one. The other events'
 * cells go into `args`, whose `module_count` must be set, each with its "group": one module of one event.
 * `modules` is on the host, in the order of `table`. Returns a failure of the whole batch. */
td_code td_send_cells(const td_module_table *table, const td_cell_module *modules, td_lane *lane,
                      td_event *const *events, size_t count, td_cell_args *args);

#endif
