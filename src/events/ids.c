#include "src/events/ids.h"

#include <stdlib.h>

/* The slot that holds this id, or else the empty one where it belongs. */
static int32_t *find_slot(const td_id_index *index, uint64_t id)
{
    const uint64_t mask = (UINT64_C(1) << index->bits) - 1;
    uint64_t at = (id ^ id >> 32) * 0x9E3779B97F4A7C15U >> (64 - index->bits);
    while (index->slots[at] && index->ids[index->slots[at] - 1] != id)
        at = (at + 1) & mask;
    return &index->slots[at];
}

td_code td_id_index_build(const void *ids, int64_t count, td_id_index *index, td_error *error)
{
    *index = (td_id_index){.ids = ids, .bits = 1, .repeated_row = -1};
    while (INT64_C(1) << index->bits < 2 * count)
        index->bits++;
    index->slots = calloc((size_t)1 << index->bits, sizeof *index->slots);
    if (!index->slots)
        return td_fail_memory(error);
    for (int64_t row = 0; row < count; row++) {
        int32_t *slot = find_slot(index, index->ids[row]);
        if (!*slot)
            *slot = (int32_t)row + 1;
        else if (index->repeated_row < 0)
            index->repeated_row = row;
    }
    return TD_OK;
}

int32_t td_id_index_find(const td_id_index *index, uint64_t id)
{
    return *find_slot(index, id) - 1;
}
