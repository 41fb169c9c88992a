/* Arranges a module map for its kernels: for each module the pairs that start there, and for each pair its
 * triplets. */
#ifndef TD_SRC_GRAPHS_MAP_INDEX_H
#define TD_SRC_GRAPHS_MAP_INDEX_H

#include "common/ids.h"
#include "src/graphs/map_file.h"

typedef struct {
    td_module_map map;   /* in host memory; it numbers the modules from 0 */
    uint64_t *ids;       /* each module's id in the file, in rising order */
    td_id_index modules; /* finds a module's number by its id */
} td_map_index;

/* Builds the index, which keeps no pointer to `rows`. Call td_map_index_release afterwards, even on
 * failure. */
td_code td_map_index_build(const td_map_rows *rows, td_map_index *index, td_error *error);

/* Frees the index's arrays. Accepts a zeroed index. */
void td_map_index_release(td_map_index *index);

/* The number of a hit's module, or -1 if the map lacks it. It tries the id that td_map_module_id gives, and
 * then `module_id` alone. */
int32_t td_map_index_find(const td_map_index *index, int32_t volume_id, int32_t layer_id, int64_t module_id);

#endif
