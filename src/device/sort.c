#include "src/device/sort.h"

int32_t *td_sort_rows(td_lane *lane, const td_sort_key *keys, size_t key_count, int32_t rows,
                      const int32_t **offsets)
{
    const td_sort_key *key = keys, *end = keys + key_count;
    td_sort_args sort = {0};
    while (key < end) {
        sort = (td_sort_args){.rows = rows, .given = sort.order};
        while (key < end && td_sort_add_key(&sort, *key))
            key++;
        TD_SCRATCH(lane, sort.order, rows);
        if (key == end && sort.last_limit > 0)
            TD_SCRATCH(lane, sort.offsets, (int64_t)sort.last_limit + 1);
        lane->device->ops->sort(lane, &sort);
    }
    *offsets = sort.offsets;
    return sort.order;
}
