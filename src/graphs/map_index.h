/* A module map's rows, arranged for its kernels. */
#ifndef TD_SRC_GRAPHS_MAP_INDEX_H
#define TD_SRC_GRAPHS_MAP_INDEX_H

#include "common/ids.h"
#include "src/graphs/map_file.h"

typedef struct {
    td_module_map map;
    uint64_t *ids; /* of the modules, rising */
    td_id_index modules;
} td_map_index;

/* Call td_map_index_release afterwards, even on failure. */
td_code td_map_index_build(const td_map_rows *rows, td_map_index *index, td_error *error);
/* Accepts a zeroed index. */
void td_map_index_release(td_map_index *index);

/* The module that a hit is in, by td_map_module_id or else by its own id; or -1. */
int32_t td_map_index_find(const td_map_index *index, int32_t volume_id, int32_t layer_id, int64_t module_id);

#endif
