#ifndef TD_COMMON_ARRAY_H
#define TD_COMMON_ARRAY_H

#include <stdint.h>
#include <stdlib.h>

/* Allocates a zeroed array, which the caller frees. Unlike calloc, it returns NULL only if memory has run
 * out, even for a count of 0. */
static inline void *td_new_array(int64_t count, size_t item_size)
{
    return calloc(count > 0 ? (size_t)count : 1, item_size);
}

#endif
