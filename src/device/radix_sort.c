#include "src/device/radix_sort.h"

#include "common/macros.h"
#include "kernels/wide_key.h"

enum { NARROW_DIGIT = 8, WIDE_DIGIT = 12 }; /* bits; the counts of a wider one would leave the L1 cache */
enum { FEW_ROWS = 2048 };                   /* fewer take less time than the counts of wide digits */

typedef struct {
    uint64_t *keys;
    int32_t *rows;
} keyed_rows;

size_t td_radix_sort_bytes(int32_t rows)
{
    return (size_t)rows * (2 * sizeof(uint64_t) + sizeof(int32_t));
}

static void sort_by_digit(keyed_rows from, keyed_rows to, int32_t count, int shift, int bits)
{
    const uint64_t mask = (UINT64_C(1) << bits) - 1;
    int32_t places[1 << WIDE_DIGIT];
    memset(places, 0, sizeof *places << bits);
    for (int32_t at = 0; at < count; at++)
        places[from.keys[at] >> shift & mask]++;
    for (int32_t digit = 0, start = 0; digit < 1 << bits; digit++) {
        const int32_t rows = places[digit];
        places[digit] = start;
        start += rows;
    }
    for (int32_t at = 0; at < count; at++) {
        const uint64_t key = from.keys[at];
        const int32_t place = places[key >> shift & mask]++;
        to.keys[place] = key;
        to.rows[place] = from.rows[at];
    }
}

static void find_offsets(const td_sort_args *sort, const uint64_t *keys)
{
    int32_t *offsets = sort->offsets;
    memset(offsets, 0, ((size_t)sort->last_limit + 1) * sizeof *offsets);
    for (int32_t at = 0; at < sort->rows; at++)
        offsets[td_last_key(sort, keys[at]) + 1] = at + 1;
    for (int32_t value = 0, end = 0; value < sort->last_limit; value++)
        end = offsets[value + 1] = TD_MAX(offsets[value + 1], end);
}

void td_radix_sort(const td_sort_args *sort, void *workspace)
{
    const td_sort_args own = *sort; /* which no store can alias */
    const int32_t count = own.rows;
    const int passes = TD_CEIL_DIV(own.bits, count < FEW_ROWS ? NARROW_DIGIT : WIDE_DIGIT);
    uint64_t *keys = workspace;
    /* Passes go to and fro, and the last ends in the first of these. */
    const keyed_rows sides[2] = {{keys, own.order}, {keys + count, (int32_t *)(keys + 2 * (size_t)count)}};
    const keyed_rows first = sides[passes % 2];
    for (int32_t at = 0; at < count; at++) {
        const int32_t row = first.rows[at] = own.given ? own.given[at] : at;
        first.keys[at] = td_wide_key(&own, row);
    }
    for (int left = passes, shift = 0; left > 0; left--) {
        const int bits = (own.bits - shift) / left;
        sort_by_digit(sides[left % 2], sides[(left - 1) % 2], count, shift, bits);
        shift += bits;
    }
    if (own.offsets)
        find_offsets(&own, keys);
}
