/* Finds rows by their 64-bit ids. */
#ifndef TD_COMMON_IDS_H
#define TD_COMMON_IDS_H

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

/* An index that leads on from the first row with an id to the others. */
typedef struct {
    td_id_index index;
    int32_t *next; /* the next row with each row's id, or -1 */
} td_id_groups;

/* Call td_id_groups_free afterwards, even on failure. */
td_code td_id_groups_build(const void *ids, int64_t count, td_id_groups *groups, td_error *error);
void td_id_groups_free(td_id_groups *groups);

/* The row of a long id, if all of them have only zeros after the 15 digits that a spreadsheet keeps, and
 * chance cannot explain it; else -1. */
int64_t td_find_rounded_id(const uint64_t *ids, int64_t count);

#endif
