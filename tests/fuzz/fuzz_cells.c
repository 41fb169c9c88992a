/* A module table, and a file of cells with the hits beside it. */
#include <assert.h>

#include "src/datasets/cells.h"
#include "src/detector/modules.h"
#include "tests/fuzz/harness.h"

static void read_modules(const char *path)
{
    td_detector_layer layer = {8, 2, true, true, 30, 35, -500, 500};
    int16_t index[9][3];
    for (int i = 0; i < 9 * 3; i++)
        index[i / 3][i % 3] = -1;
    index[8][2] = 0;
    const td_detector detector = {&layer, 1, .index = (int16_t *)index, .volume_limit = 9, .layer_limit = 3};
    td_module_table *table = NULL;
    td_error error = {0};
    if (fuzz_checked(td_module_table_load(path, &detector, &table, &error), &error) != TD_OK)
        return;
    for (int32_t i = 0; i < table->count; i++) {
        const int32_t partner = table->modules[i].partner;
        assert(td_module_find(table, 8, 2, table->modules[i].id) == i);
        assert(partner < 0 || table->modules[partner].partner == i);
    }
    fuzz_checked(td_module_table_check_cells(table, &error), &error);
    td_module_table_free(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_write_file(data, size, "e-cells.csv");
    read_modules(path);
    td_cells cells;
    td_error error = {0};
    if (fuzz_checked(td_read_cells(path, &cells, &error), &error) != TD_OK)
        return 0;
    td_tensor columns[TD_CELL_TENSORS];
    for (size_t i = 0, count = td_cell_tensors(&cells, columns); i < count; i++)
        fuzz_touch(columns[i].data, td_tensor_bytes(&columns[i]));
    td_cells_free(&cells);
    return 0;
}
