#include "server/http/diversion.h"

#include <string.h>

enum {
    MORE = 0x80, /* the bit of a varint's byte that says another follows */
    WIRE_TYPE = 7,
    WITH_LENGTH = 2, /* the bits of a tag that give its type, and the type of every known field */
    RAW_INPUT_TAG = 7 << 3 | WITH_LENGTH /* of raw_input_contents */
};

/* Passes the field's head on to the body, which then gets `size` more bytes as they are. */
static bool keep_field(td_diversion *self, td_call *call, size_t size)
{
    const size_t head_size = self->head_size;
    self->head_size = 0;
    self->field_left = size;
    return td_buffer_reserve(&call->body, head_size + size) &&
           td_buffer_append(&call->body, self->head, head_size);
}

static bool divert_field(td_diversion *self, td_call *call, size_t size)
{
    self->target = td_heap_take(&call->heap, 1, size);
    self->head_size = 0;
    self->field_left = size;
    td_raw_inputs *diverted = &call->diverted;
    diverted->items[diverted->count++] =
        (__typeof__(*diverted->items)){self->raw_count - 1, self->target, size};
    return self->target && td_buffer_append(&call->body, (uint8_t[]){RAW_INPUT_TAG, 0}, 2);
}

/* Takes one byte of a field's head, after which the message has `left` more. From the first field that is
 * unusual or malformed, all goes to the body, for protobuf-c to judge. */
static bool read_head(td_diversion *self, td_call *call, uint8_t byte, size_t left)
{
    self->head[self->head_size++] = byte;
    const bool is_usual = (self->head[0] & (MORE | WIRE_TYPE)) == WITH_LENGTH;
    if (self->head_size == 1 || (byte & MORE))
        return (is_usual && left > 0 && self->head_size < sizeof self->head) || keep_field(self, call, left);

    uint64_t size = 0;
    for (size_t i = self->head_size - 1; i > 0; i--)
        size = size << 7 | (self->head[i] & ~MORE);
    if (size > left)
        return keep_field(self, call, left);
    const bool is_raw = self->head[0] == RAW_INPUT_TAG;
    self->raw_count += is_raw;
    const bool fits = call->diverted.count < TD_MAX_RAW_INPUTS && size <= call->heap.budget - call->heap.used;
    return is_raw && size >= TD_MIN_DIVERTED_BYTES && fits ? divert_field(self, call, size)
                                                           : keep_field(self, call, size);
}

static bool read_content(td_diversion *self, td_call *call, const uint8_t *bytes, size_t size)
{
    self->field_left -= size;
    if (!self->target)
        return td_buffer_append(&call->body, bytes, size);
    if (bytes != self->target) /* they may have been read in place */
        memmove(self->target, bytes, size);
    self->target = self->field_left > 0 ? self->target + size : NULL;
    return true;
}

bool td_diversion_add(td_diversion *diversion, td_call *call, const uint8_t *bytes, size_t size,
                      size_t following)
{
    bool kept = true;
    for (size_t step = 0; kept && size > 0; bytes += step, size -= step) {
        step = diversion->field_left > 0 ? TD_MIN(size, diversion->field_left) : 1;
        kept = diversion->field_left > 0 ? read_content(diversion, call, bytes, step)
                                         : read_head(diversion, call, *bytes, size - 1 + following);
    }
    return kept;
}

void td_diversion_drop(td_diversion *diversion, td_call *call)
{
    if (call->diverted.count > 0) /* then the call is protobuf, and its heap holds nothing else yet */
        td_heap_free(&call->heap);
    call->diverted.count = 0;
    *diversion = (td_diversion){0};
}
