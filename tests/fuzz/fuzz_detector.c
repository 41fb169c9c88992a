/* A detector file, and a table of its modules. */
#include <assert.h>
#include <math.h>
#include <stdio.h>

#include "src/detector/file.h"
#include "src/detector/modules.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    td_detector *detector = NULL;
    td_error error = {0};
    const char *path = fuzz_write_file(data, size, "detector.json");
    if (fuzz_checked(td_detector_load(path, &detector, &error), &error) != TD_OK)
        return 0;
    for (int i = 0; i < detector->layer_count; i++) {
        const td_detector_layer *layer = &detector->layers[i];
        assert(td_detector_find_layer(detector, layer->volume_id, layer->layer_id) == i);
        assert(isfinite(td_detector_field(detector, layer->r_max, layer->z_max)));
    }
    char modules_path[PATH_MAX];
    snprintf(modules_path, sizeof modules_path, "%s.csv", path);
    td_module_table *table = NULL;
    fuzz_checked(td_module_table_load(modules_path, detector, &table, &error), &error);
    td_module_table_free(table);
    td_detector_free(detector);
    return 0;
}
