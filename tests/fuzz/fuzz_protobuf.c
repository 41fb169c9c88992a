/* A message as the daemon reads it, and as the client library does. */
#include "proto/codec.h"
#include "proto/wire.h"
#include "tests/fuzz/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_request(data, size, TD_WIRE_CONTENT_TYPE);

    const uint8_t *gap = memmem(data, size, "\n\n", 2), *start = gap ? gap + 2 : data;
    const td_buffer body = {(uint8_t *)start, (size_t)(data + size - start)};
    td_heap heap = {.budget = 1 << 20};
    td_error error = {0};
    td_infer_reply reply;
    if (fuzz_checked(td_reply_decode(&body, &heap, &reply, &error), &error) == TD_OK)
        for (size_t i = 0; i < reply.output_count; i++)
            fuzz_touch(reply.outputs[i].data, td_tensor_bytes(&reply.outputs[i]));
    td_heap_free(&heap);
    td_model_info info;
    fuzz_checked(td_model_info_decode(&body, &heap, &info, &error), &error);
    td_heap_free(&heap);
    return 0;
}
