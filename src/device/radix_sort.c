/* It sorts by one column at a time. A row and its value share one 64-bit word, so that a pass moves only
 * that. */
#include "src/device/radix_sort.h"

#include <string.h>

#include "common/macros.h"

enum { ROW_BITS = 32, MOST_DIGITS = 4 };

/* The most bits in a digit. A wider digit saves passes, but its counts must stay in the L1 cache, and should
 * not outnumber the rows. */
static int widest_digit(int32_t rows)
{
    enum { FEW_ROWS = 2048, NARROW = 8, WIDE = 11 };
    return rows < FEW_ROWS ? NARROW : WIDE;
}

size_t td_radix_sort_bytes(int32_t rows)
{
    return 2 * (size_t)rows * sizeof(uint64_t) + (sizeof(int32_t) * MOST_DIGITS << widest_digit(rows));
}

static void counts_to_places(int32_t *counts, int32_t values)
{
    for (int32_t value = 0, start = 0; value < values; value++) {
        const int32_t rows = counts[value];
        counts[value] = start;
        start += rows;
    }
}

/* `order` may be the same array as `given`. Each loop over the rows also counts the digit that the next one
 * sorts by. */
static void sort_by_column(const void *column, int bits, int32_t rows, const int32_t *given, int32_t *order,
                           uint64_t *workspace)
{
    const int digits = TD_CEIL_DIV(bits, widest_digit(rows)), width = TD_CEIL_DIV(bits, digits);
    const uint32_t mask = (1U << width) - 1;
    uint64_t *words = workspace, *spare = words + rows;
    int32_t *places = memset(spare + rows, 0, sizeof *places * digits << width);
    for (int32_t at = 0; at < rows; at++) {
        const int32_t row = given ? given[at] : at;
        uint32_t value;
        memcpy(&value, (const uint32_t *)column + row, sizeof value);
        words[at] = (uint64_t)value << ROW_BITS | (uint32_t)row;
        places[value & mask]++;
    }
    int shift = ROW_BITS;
    for (int digit = 1; digit < digits; digit++, shift += width) {
        int32_t *next_counts = places + mask + 1;
        uint64_t *sorted = spare;
        counts_to_places(places, (int32_t)mask + 1);
        for (int32_t at = 0; at < rows; at++) {
            const uint64_t word = words[at];
            sorted[places[word >> shift & mask]++] = word;
            next_counts[word >> shift >> width & mask]++;
        }
        spare = words;
        words = sorted;
        places = next_counts;
    }
    counts_to_places(places, (int32_t)mask + 1);
    for (int32_t at = 0; at < rows; at++)
        order[places[words[at] >> shift & mask]++] = (int32_t)(uint32_t)words[at];
}

static void find_offsets(const td_sort_args *sort)
{
    int32_t *ends = sort->offsets + 1;
    const int32_t rows = sort->rows, limit = sort->last_limit;
    memset(sort->offsets, 0, ((size_t)limit + 1) * sizeof *ends);
    if (sort->last_bits == 0) {
        ends[0] = rows;
        return;
    }
    const int32_t *values = sort->columns[sort->column_count - 1], *order = sort->order;
    for (int32_t at = 0; at < rows; at++) /* storing ends beats counting, where each store waits */
        ends[values[order[at]]] = at + 1;
    for (int32_t value = 0, end = 0; value < limit; value++)
        end = ends[value] = TD_MAX(ends[value], end);
}

void td_radix_sort(const td_sort_args *sort, void *workspace)
{
    for (int i = 0; i < sort->column_count; i++) {
        const int bits = (i + 1 < sort->column_count ? sort->shifts[i + 1] : sort->bits) - sort->shifts[i];
        sort_by_column(sort->columns[i], bits, sort->rows, i > 0 ? sort->order : sort->given, sort->order,
                       workspace);
    }
    for (int32_t at = 0; sort->column_count == 0 && at < sort->rows; at++)
        sort->order[at] = sort->given ? sort->given[at] : at;
    if (sort->offsets)
        find_offsets(sort);
}
