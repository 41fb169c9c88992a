/* Sorts cells by event, module, row and column on a CPU. One module's cells fit in the L1 cache, so this is
 * several times as fast there as the radix sort of a whole batch that suits a GPU. Both give the same
 * order. */
#ifndef TD_SRC_CELLS_SORT_H
#define TD_SRC_CELLS_SORT_H

#include "src/device/device.h"

/* Sets `args->order`, and fills `args->keys`, which the caller allocates. A "group" is one module of one
 * event. `lane` must be a CPU's. The time is linear in the cells and the groups. */
td_code td_sort_cells_on_host(td_lane *lane, int32_t group_count, td_cell_args *args);

#endif
