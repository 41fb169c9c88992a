/* Sorts cells on a CPU. A module's cells fit in the L1 cache, so this is several times as fast there as the
 * radix sort of a whole batch that suits a GPU. The order is the same. */
#ifndef TD_SRC_CELLS_SORT_H
#define TD_SRC_CELLS_SORT_H

#include "src/device/device.h"

/* Sets `order` and fills `keys`, in time linear in the cells and groups. */
td_code td_sort_cells_on_host(td_lane *lane, int32_t group_count, td_cell_args *args);

#endif
