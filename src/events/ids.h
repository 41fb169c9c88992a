/* Finds rows by their 64-bit ids. */
#ifndef TD_SRC_EVENTS_IDS_H
#define TD_SRC_EVENTS_IDS_H

#include <stdint.h>

#include "common/error.h"

typedef struct {
    const uint64_t *ids; /* borrowed */
    int32_t *slots;      /* a row plus 1, or 0 */
    int bits;
    int64_t repeated_row; /* the first row whose id an earlier row has, or -1 */
} td_id_index;

/* Signed ids may be passed too. The caller frees `index->slots`, which is NULL on failure. */
td_code td_id_index_build(const void *ids, int64_t count, td_id_index *index, td_error *error);
/* The first row with that id, or -1. */
int32_t td_id_index_find(const td_id_index *index, uint64_t id);

#endif
