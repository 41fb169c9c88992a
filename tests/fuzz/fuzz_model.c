/* A model folder of any kind: model.json, and the detector, weights and other files that it names. */
#include <assert.h>
#include <string.h>

#include "src/core/model.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* A slash, plain or escaped, could name any file on this machine. */
    if (memchr(data, '/', size) || memmem(data, size, "\\u002", 5))
        return 0;

    td_model *model = NULL;
    td_error error = {0};
    const char *folder = fuzz_write_files(data, size, "model.json");
    if (fuzz_checked(td_model_load(folder, ".", &model, &error), &error) == TD_OK)
        assert(model->input_count > 0 && model->output_count > 0 && strlen(model->hash) == 16);
    td_model_free(model);
    return 0;
}
