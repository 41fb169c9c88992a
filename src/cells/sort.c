#include "src/cells/sort.h"

#include <string.h>

/* What is sorted is an "item": a cell's place in its module in the top 32 bits, and its number in the batch
 * below. */
enum { PLACE_SHIFT = 32 };
enum { FEW_CELLS = 48 }; /* up to this many, sort_few's quadratic count is the faster way */

/* A stable counting sort by one digit, which is (item >> shift) & mask. Every digit must be below `limit`,
 * and `counts` must have room for that many. */
static void sort_by_digit(const uint64_t *from, uint64_t *to, int32_t count, int shift, uint32_t mask,
                          uint32_t limit, int32_t *counts)
{
    memset(counts, 0, limit * sizeof *counts);
    for (int32_t i = 0; i < count; i++)
        counts[from[i] >> shift & mask]++;
    int32_t sum = 0;
    for (uint32_t digit = 0; digit < limit; digit++) {
        const int32_t size = counts[digit];
        counts[digit] = sum;
        sum += size;
    }
    for (int32_t i = 0; i < count; i++)
        to[counts[from[i] >> shift & mask]++] = from[i];
}

/* Sorts items that are nearly in order. If that would take more than linear time, it gives up and returns
 * false, with the items in some order. */
static bool sort_by_insertion(uint64_t *items, int32_t count)
{
    /* This allowance is empirical. It changes no result, only when the radix sort takes over. */
    int64_t moves_left = 8 * (int64_t)count + 512;
    for (int32_t i = 1; i < count && moves_left >= 0; i++) {
        const uint64_t item = items[i];
        int32_t at = i;
        for (; at > 0 && items[at - 1] > item; at--)
            items[at] = items[at - 1];
        items[at] = item;
        moves_left -= i - at;
    }
    return moves_left >= 0;
}

/* Sorts a few items by counting, for each, how many have a lesser place. That vectorises, and has no branch
 * to mispredict. */
static void sort_few(const uint64_t *items, uint64_t *sorted, int32_t count)
{
    enum { BLOCK = 16 };
    int32_t places[FEW_CELLS + BLOCK], repeats[FEW_CELLS] = {0};
    for (int32_t i = 0; i < count; i++)
        places[i] = (int32_t)((items[i] >> PLACE_SHIFT) - TD_ROW_STEP);
    memset(places + count, 0, BLOCK * sizeof *places);
    for (int32_t first = 0; first < count; first += BLOCK) {
        int32_t ranks[BLOCK] = {0};
        for (int32_t other = 0; other < count; other++) {
#pragma GCC unroll 4
            for (int i = 0; i < BLOCK; i++)
                ranks[i] += places[other] < places[first + i];
        }
        for (int32_t i = 0; i < TD_MIN(BLOCK, count - first); i++)
            sorted[ranks[i] + repeats[ranks[i]]++] = items[first + i];
    }
}

/* Sorts one module's items into `sorted`, and overwrites `items`. About one bucket for each cell leaves
 * little for an insertion sort to do. If the cells are too bunched for that, a radix sort finishes the
 * job. */
static void sort_module(uint64_t *items, uint64_t *sorted, int32_t count, int32_t rows)
{
    enum { MAX_BUCKETS = 4096, BYTE = 256 };
    int32_t counts[MAX_BUCKETS];
    const uint32_t last = TD_CELL_PLACE(rows, 0);
    int shift = 0;
    while (last >> shift >= (uint32_t)TD_MIN(2 * count, MAX_BUCKETS))
        shift++;
    sort_by_digit(items, sorted, count, PLACE_SHIFT + shift, UINT32_MAX, (last >> shift) + 1, counts);
    if (sort_by_insertion(sorted, count))
        return;
    for (shift = PLACE_SHIFT; shift < 64; shift += 16) {
        sort_by_digit(sorted, items, count, shift, BYTE - 1, BYTE, counts);
        sort_by_digit(items, sorted, count, shift + 8, BYTE - 1, BYTE, counts);
    }
}

/* Makes the items in order of group, and leaves each group's end in `ends`. Consecutive cells of one group
 * cost only one visit to its counter. */
static void group_items(const td_cell_args *args, int32_t group_count, int32_t *ends, uint64_t *items)
{
    const int32_t *groups = args->group, *row = args->row, *column = args->column, count = args->cell_count;
    memset(ends, 0, (size_t)group_count * sizeof *ends);
    for (int32_t begin = 0, end = 0; begin < count; begin = end) {
        while (++end < count && groups[end] == groups[begin])
            ;
        ends[groups[begin]] += end - begin;
    }
    for (int32_t group = 0, sum = 0; group < group_count; group++) {
        const int32_t size = ends[group];
        ends[group] = sum;
        sum += size;
    }
    for (int32_t cell = 0; cell < count;) {
        const int32_t group = groups[cell];
        int32_t at = ends[group];
        for (; cell < count && groups[cell] == group; cell++)
            items[at++] = (uint64_t)TD_CELL_PLACE(row[cell], column[cell]) << PLACE_SHIFT | (uint32_t)cell;
        ends[group] = at;
    }
}

td_code td_sort_cells_on_host(td_lane *lane, int32_t group_count, td_cell_args *args)
{
    int32_t *ends = NULL, *order = NULL;
    uint64_t *sorted = NULL, *items = args->keys;
    TD_HOST_SCRATCH(lane, ends, group_count);
    TD_HOST_SCRATCH(lane, sorted, args->cell_count);
    args->order = TD_HOST_SCRATCH(lane, order, args->cell_count);
    TD_TRY(lane->error.code);
    group_items(args, group_count, ends, items);
    for (int32_t group = 0, begin = 0; group < group_count; begin = ends[group++]) {
        const int32_t count = ends[group] - begin;
        if (count > 0 && count <= FEW_CELLS)
            sort_few(items + begin, sorted, count);
        else if (count > 0)
            sort_module(items + begin, sorted, count, args->modules[group % args->module_count].size[0]);
        for (int32_t i = 0; i < count; i++) {
            order[begin + i] = (int32_t)(uint32_t)sorted[i];
            items[begin + i] = (uint64_t)group << 32 | sorted[i] >> PLACE_SHIFT;
        }
    }
    return TD_OK;
}
