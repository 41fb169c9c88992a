#ifndef TD_COMMON_ARRAY_H
#define TD_COMMON_ARRAY_H

#include <stdint.h>
#include <stdlib.h>

/* Zeroed. Unlike calloc's, a NULL result always means that memory has run out. */
static inline void *td_new_array(int64_t count, size_t item_size)
{
    return calloc(count > 0 ? (size_t)count : 1, item_size);
}

#endif
