/* One stable sort of rows, by columns that together make a key of up to 64 bits. */
#ifndef TD_KERNELS_SORT_ARGS_H
#define TD_KERNELS_SORT_ARGS_H

#include <stdbool.h>
#include <stdint.h>

enum { TD_MAX_SORT_KEYS = 4, TD_MAX_SORT_BITS = 64 };

typedef struct {
    const void *values; /* device memory, 32 bits a row */
    int32_t limit;      /* which they are below; or 0 for any bits, sorted as unsigned */
} td_sort_key;

/* Start from zeros, and add the columns with td_sort_add_key, the least significant first. */
typedef struct {
    int32_t rows;
    const int32_t *given; /* the order that ties keep; NULL for that of the rows */
    int32_t *order;       /* the result, which must not be `given` */
    int32_t *offsets;     /* NULL, or where each value of the last key starts in it, and one more */

    const void *columns[TD_MAX_SORT_KEYS];
    int shifts[TD_MAX_SORT_KEYS], column_count;
    int bits, last_bits; /* of the wide key, and of its top, which is the last key */
    int32_t last_limit;
} td_sort_args;

/* The bits that hold any number below `limit`, which is 1 or more. */
static inline int td_bits_below(int32_t limit)
{
    return limit == 1 ? 0 : 32 - __builtin_clz((unsigned)limit - 1);
}

/* False if there is no room for it. A key with one value takes none, and is never read. */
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
