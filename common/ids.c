#include "common/ids.h"

#include <stdbool.h>
#include <stdlib.h>

#include "common/array.h"

/* The slot that holds this id, or else the empty one where it belongs. */
static int32_t *find_slot(const td_id_index *index, uint64_t id)
{
    const uint64_t mask = (UINT64_C(1) << index->bits) - 1;
    /* Fibonacci hashing: the multiplier is 2^64 over the golden ratio. */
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

td_code td_id_groups_build(const void *ids, int64_t count, td_id_groups *groups, td_error *error)
{
    *groups = (td_id_groups){.next = td_new_array(count, sizeof *groups->next)};
    if (!groups->next)
        return td_fail_memory(error);
    TD_TRY(td_id_index_build(ids, count, &groups->index, error));
    for (int64_t row = 0; row < count; row++)
        groups->next[row] = -1;
    for (int32_t row = (int32_t)count - 1; row >= 0; row--) {
        const int32_t first = td_id_index_find(&groups->index, groups->index.ids[row]);
        if (first == row)
            continue;
        groups->next[row] = groups->next[first];
        groups->next[first] = row;
    }
    return TD_OK;
}

void td_id_groups_free(td_id_groups *groups)
{
    free(groups->index.slots);
    free(groups->next);
    *groups = (td_id_groups){0};
}

int64_t td_find_rounded_id(const uint64_t *ids, int64_t count)
{
    /* An id made of bit fields is often even, so each of its last digits is zero one time in five. Eight such
     * zeros happen by chance once in 390,000 times. */
    enum { TELLING_ZEROS = 8 };
    const uint64_t least_long = 1000000000000000; /* the first number with 16 digits */
    int64_t witnesses[TELLING_ZEROS];
    int witness_count = 0, zeros = 0;
    for (int64_t row = 0; row < count; row++) {
        int lost = 0;
        for (uint64_t id = ids[row]; id >= least_long; id /= 10, lost++)
            if (id % 10 != 0)
                return -1;
        bool is_new = lost > 0 && zeros < TELLING_ZEROS;
        for (int i = 0; is_new && i < witness_count; i++)
            is_new = ids[witnesses[i]] != ids[row];
        if (is_new) {
            witnesses[witness_count++] = row;
            zeros += lost;
        }
    }
    return zeros >= TELLING_ZEROS ? witnesses[0] : -1;
}
