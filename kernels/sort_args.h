/* Describes one stable sort of rows, by several columns that together make a key of up to 64 bits. */
#ifndef TD_KERNELS_SORT_ARGS_H
#define TD_KERNELS_SORT_ARGS_H

#include <stdbool.h>
#include <stdint.h>

enum { TD_MAX_SORT_KEYS = 4, TD_MAX_SORT_BITS = 64 };

typedef struct {
    const void *values; /* in device memory, 32 bits for each row */
    int32_t limit;      /* all values are below this; or 0 for any bits, which sort as unsigned */
} td_sort_key;

/* To fill this in, zero it, set the first four fields, and add the keys with td_sort_add_key, the least
 * significant first. */
typedef struct {
    int32_t rows;
    const int32_t *given; /* the rows, in the order that ties keep; NULL for 0, 1, 2... */
    int32_t *order;       /* receives the sorted rows; must not be `given` */
    /* If not NULL, receives where each value of the last key starts in `order`, then the end. */
    int32_t *offsets;

    const void *columns[TD_MAX_SORT_KEYS];
    int shifts[TD_MAX_SORT_KEYS], column_count;
    int bits, last_bits; /* in the whole key, and in the last key, which is its top */
    int32_t last_limit;
} td_sort_args;

/* The number of bits that hold any number below `limit`, which must be positive. */
static inline int td_bits_below(int32_t limit)
{
    return limit == 1 ? 0 : 32 - __builtin_clz((unsigned)limit - 1);
}

/* Adds a key that is more significant than those before it. Returns false if it does not fit. A key with a
 * limit of 1 takes no room, and is never read. */
static inline bool td_sort_add_key(td_sort_args *sort, td_sort_key key)
{
    const int bits = key.limit == 0 ? 32 : td_bits_below(key.limit);
    if (bits > 0) {
        if (sort->column_count == TD_MAX_SORT_KEYS || sort->bits + bits > TD_MAX_SORT_BITS)
            return false;
        sort->columns[sort->column_count] = key.values;
        sort->shifts[sort->column_count++] = sort->bits;
    }
    sort->bits += bits;
    sort->last_bits = bits;
    sort->last_limit = key.limit;
    return true;
}

#endif
