#include "proto/wire.h"

#include <limits.h>

typedef struct {
    ProtobufCBuffer base;
    td_buffer *out;
    bool whole;
} lender;

static void lend(ProtobufCBuffer *base, size_t size, const uint8_t *bytes)
{
    lender *self = (lender *)base;
    self->whole = self->whole && td_buffer_lend(self->out, bytes, size);
}

td_code td_wire_pack(const ProtobufCMessage *message, td_buffer *out, td_error *error)
{
    const size_t size = protobuf_c_message_get_packed_size(message);
    if (size > INT_MAX)
        return td_fail(error, TD_RESOURCE_EXHAUSTED,
                       "a message of %zu bytes is over protobuf's limit of 2 GiB", size);
    if (out->loans && size >= TD_MIN_LOAN_BYTES) {
        lender target = {{lend}, out, true};
        protobuf_c_message_pack_to_buffer(message, &target.base);
        return target.whole ? TD_OK : td_fail_memory(error);
    }
    if (!td_buffer_reserve(out, size))
        return td_fail_memory(error);
    out->size += protobuf_c_message_pack(message, out->bytes + out->size);
    return TD_OK;
}

static void *take(void *heap, size_t size)
{
    return td_heap_take(heap, 1, size);
}

static void leave_to_heap(void *heap, void *memory)
{
    (void)heap, (void)memory;
}

void *td_wire_unpack(const ProtobufCMessageDescriptor *type, const td_buffer *in, td_heap *heap,
                     td_error *error)
{
    ProtobufCAllocator allocator = {take, leave_to_heap, heap};
    ProtobufCMessage *message = protobuf_c_message_unpack(type, &allocator, in->size, in->bytes);
    if (!message && heap->refused)
        (void)td_fail_heap(heap, error);
    else if (!message)
        td_error_set(error, TD_INVALID_ARGUMENT, "the body is not a protobuf message of the expected type");
    return message;
}
