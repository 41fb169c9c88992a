/* A hash table from 64-bit ids, such as hit or particle ids, to the rows of the column that holds them. */
#ifndef TD_COMMON_IDS_H
#define TD_COMMON_IDS_H

#include <stdint.h>

#include "common/error.h"

typedef struct {
    const uint64_t *ids;  /* the column, which must outlive the index */
    int32_t *slots;       /* each is a row plus 1, or 0 if it is empty */
    int bits;             /* there are 2^bits slots */
    int64_t repeated_row; /* the first row whose id an earlier row has, or -1 */
} td_id_index;

/* Indexes `count` ids, which may be uint64_t or int64_t. The caller frees `index->slots`, which is NULL after
 * a failure. */
td_code td_id_index_build(const void *ids, int64_t count, td_id_index *index, td_error *error);
/* Returns the first row that has `id`, or -1 if none has. */
int32_t td_id_index_find(const td_id_index *index, uint64_t id);

/* An index for ids that repeat: td_id_index_find gives the first row with an id, and `next` leads to the
 * others. */
typedef struct {
    td_id_index index;
    int32_t *next; /* for each row, the next one with the same id, or -1 */
} td_id_groups;

/* Groups `count` ids. Call td_id_groups_free afterwards, even after a failure. */
td_code td_id_groups_build(const void *ids, int64_t count, td_id_groups *groups, td_error *error);
void td_id_groups_free(td_id_groups *groups);

/* Detects ids that a spreadsheet has rounded to 15 digits. If every longer id ends in zeros from there on,
 * and there are too many such zeros for chance, it returns the row of one of them; otherwise -1. */
int64_t td_find_rounded_id(const uint64_t *ids, int64_t count);

#endif
