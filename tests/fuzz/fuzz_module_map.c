#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "src/graphs/map_index.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1);
    memcpy(text, data, size);
    td_map_rows rows;
    td_map_index index = {0};
    td_error error = {0};
    if (fuzz_checked(td_map_parse(text, size, 0.1, &rows, &error), &error) == TD_OK &&
        fuzz_checked(td_map_index_build(&rows, &index, &error), &error) == TD_OK) {
        const td_module_map *map = &index.map;
        assert(map->first_pair[map->module_count] == map->pair_count);
        assert(map->pairs[map->pair_count].first_triplet == rows.count);
    }
    td_map_index_release(&index);
    free(rows.rows);
    free(text);
    return 0;
}
