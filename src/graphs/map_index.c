#include "src/graphs/map_index.h"

#include <math.h>
#include <string.h>

#include "common/array.h"

static int compare_keys(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Lists the distinct keys in rising order, and indexes that list. The caller frees both. */
static td_code list_distinct(const uint64_t *keys, int64_t count, uint64_t **distinct,
                             int32_t *distinct_count, td_id_index *index, td_error *error)
{
    td_id_index all;
    TD_TRY(td_id_index_build(keys, count, &all, error));
    uint64_t *list = *distinct = td_new_array(count, sizeof *list);
    *distinct_count = 0;
    for (int64_t i = 0; list && i < count; i++)
        if (td_id_index_find(&all, keys[i]) == i)
            list[(*distinct_count)++] = keys[i];
    free(all.slots);
    if (!list)
        return td_fail_memory(error);
    qsort(list, (size_t)*distinct_count, sizeof *list, compare_keys);
    return td_id_index_build(list, *distinct_count, index, error);
}

/* A pair's key has the number of its first module in its top 32 bits, and that of its second below. */
typedef struct {
    uint64_t *keys;      /* for each row: at first its three modules' ids, and later its two pairs' keys */
    uint64_t *pair_keys; /* the distinct ones, rising */
    td_id_index pairs;
} workspace;

static td_code list_modules_and_pairs(const td_map_rows *rows, td_map_index *index, workspace *work,
                                      td_error *error)
{
    const int64_t count = rows->count;
    uint64_t *keys = work->keys;
    for (int64_t i = 0; i < count; i++)
        memcpy(keys + 3 * i, rows->rows[i].modules, sizeof rows->rows[i].modules);
    TD_TRY(list_distinct(keys, 3 * count, &index->ids, &index->map.module_count, &index->modules, error));
    for (int64_t i = 0; i < 2 * count; i++) {
        const uint64_t *ends = rows->rows[i / 2].modules + i % 2;
        keys[i] = (uint64_t)td_id_index_find(&index->modules, ends[0]) << 32 |
                  (uint64_t)td_id_index_find(&index->modules, ends[1]);
    }
    return list_distinct(keys, 2 * count, &work->pair_keys, &index->map.pair_count, &work->pairs, error);
}

static void lay_out_pairs(td_module_map *map, const workspace *work)
{
    for (int32_t i = 0; i < map->pair_count; i++) {
        map->first_pair[(work->pair_keys[i] >> 32) + 1]++;
        map->pairs[i].to = (int32_t)(work->pair_keys[i] & UINT32_MAX);
        for (int cut = 0; cut < TD_MAP_DOUBLET_CUTS; cut++)
            map->pairs[i].cuts[cut] = (td_map_range){-INFINITY, INFINITY};
    }
    for (int32_t module = 0; module < map->module_count; module++)
        map->first_pair[module + 1] += map->first_pair[module];
}

/* Widens a pair's cuts to take in those of one of its triplets. A doublet that fails them can then be in no
 * triplet, so it is safe to drop. */
static void loosen(td_map_pair *pair, const td_map_range *cuts)
{
    for (int cut = 0; cut < TD_MAP_DOUBLET_CUTS; cut++)
        pair->cuts[cut] = td_map_range_join(pair->cuts[cut], cuts[cut]);
}

/* A counting sort by inner pair. Each pair's `first_triplet` starts at its end, and is counted down. */
static void lay_out_triplets(td_module_map *map, const td_map_rows *rows, const workspace *work)
{
    for (int64_t i = 0; i < rows->count; i++)
        map->pairs[td_id_index_find(&work->pairs, work->keys[2 * i])].first_triplet++;
    for (int32_t i = 0; i < map->pair_count; i++)
        map->pairs[i + 1].first_triplet += map->pairs[i].first_triplet;
    for (int64_t i = rows->count - 1; i >= 0; i--) {
        td_map_pair *inner = &map->pairs[td_id_index_find(&work->pairs, work->keys[2 * i])];
        td_map_triplet *triplet = &map->triplets[--inner->first_triplet];
        memcpy(triplet->cuts, rows->rows[i].cuts, sizeof triplet->cuts);
        triplet->outer_pair = td_id_index_find(&work->pairs, work->keys[2 * i + 1]);
        loosen(inner, triplet->cuts + TD_MAP_INNER);
        loosen(&map->pairs[triplet->outer_pair], triplet->cuts + TD_MAP_OUTER);
    }
}

static td_code build(const td_map_rows *rows, td_map_index *index, workspace *work, td_error *error)
{
    td_module_map *map = &index->map;
    TD_TRY(list_modules_and_pairs(rows, index, work, error));
    map->triplet_count = rows->count;
    map->first_pair = td_new_array(map->module_count + 1, sizeof *map->first_pair);
    map->pairs = td_new_array(map->pair_count + 1, sizeof *map->pairs);
    map->triplets = td_new_array(map->triplet_count, sizeof *map->triplets);
    if (!map->first_pair || !map->pairs || !map->triplets)
        return td_fail_memory(error);
    lay_out_pairs(map, work);
    lay_out_triplets(map, rows, work);
    return TD_OK;
}

td_code td_map_index_build(const td_map_rows *rows, td_map_index *index, td_error *error)
{
    *index = (td_map_index){0};
    uint64_t *keys = td_new_array(3 * (int64_t)rows->count, sizeof *keys);
    workspace work = {keys};
    const td_code code = keys ? build(rows, index, &work, error) : td_fail_memory(error);
    free(keys);
    free(work.pair_keys);
    free(work.pairs.slots);
    return code;
}

void td_map_index_release(td_map_index *index)
{
    free(index->map.first_pair);
    free(index->map.pairs);
    free(index->map.triplets);
    free(index->ids);
    free(index->modules.slots);
}

int32_t td_map_index_find(const td_map_index *index, int32_t volume_id, int32_t layer_id, int64_t module_id)
{
    const int32_t found = td_id_index_find(&index->modules, td_map_module_id(volume_id, layer_id, module_id));
    return found >= 0 ? found : td_id_index_find(&index->modules, (uint64_t)module_id);
}
