#include "src/sort.h"

int32_t *td_sort_rows(td_lane *lane, const td_sort_key *keys, size_t key_count, int32_t rows,
                      const int32_t **offsets)
{
    enum { FEW_ROWS = 8192 }; /* below this, a CPU spends longer on the tables of wide digits than on rows */
    const int bits = lane->device->is_cpu && rows < FEW_ROWS ? 8 : 16, digits = 1 << bits;
    int32_t *orders[2] = {NULL}, *permutation = NULL, *starts = NULL, most = digits;
    for (size_t i = 0; i < key_count; i++)
        most = TD_MAX(most, keys[i].limit);
    td_digit_args args = {0};
    args.next_order = TD_SCRATCH(lane, orders[0], rows);
    TD_SCRATCH(lane, orders[1], rows);
    TD_SCRATCH(lane, permutation, rows);
    TD_SCRATCH(lane, args.digits, rows);
    *offsets = TD_SCRATCH(lane, starts, most + 1);

    int pass = 0;
    for (const td_sort_key *key = keys; key < keys + key_count; key++)
        for (args.shift = 0; args.shift < (key->limit ? 1 : 32); args.shift += bits) {
            args.keys = key->values;
            args.mask = key->limit ? UINT32_MAX : (uint32_t)digits - 1;
            td_launch(lane, TD_KERNEL_next_digit, &args, rows);
            lane->device->ops->group(lane, args.digits, rows, key->limit ? key->limit : digits, starts,
                                     permutation);
            args.order = args.next_order;
            args.next_order = orders[++pass % 2];
            args.permutation = permutation;
        }
    args.keys = NULL;
    td_launch(lane, TD_KERNEL_next_digit, &args, rows);
    return args.next_order;
}
