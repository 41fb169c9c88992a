#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "src/core/safetensors.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *bytes = malloc(size);
    memcpy(bytes, data, size);
    td_safetensors file;
    td_error error = {0};
    if (fuzz_checked(td_safetensors_parse(bytes, size, &file, &error), &error) == TD_OK) {
        for (const td_tensor *tensor = file.tensors; tensor < file.tensors + file.count; tensor++) {
            assert((uintptr_t)tensor->data % td_dtype_size(tensor->dtype) == 0);
            fuzz_touch(tensor->data, td_tensor_bytes(tensor));
        }
    }
    td_safetensors_release(&file);
    return 0;
}
