#include "common/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/macros.h"

bool td_buffer_reserve(td_buffer *buffer, size_t more)
{
    if (buffer->bytes && more <= buffer->capacity - buffer->size)
        return true;
    const size_t capacity = TD_MAX(buffer->size + TD_MAX(more, 1), 2 * buffer->capacity);
    uint8_t *bytes =
        more <= PTRDIFF_MAX ? td_slab_grow(buffer->slab, buffer->bytes, buffer->size, capacity) : NULL;
    if (!bytes) {
        buffer->failed = true;
        return false;
    }
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

bool td_buffer_append(td_buffer *buffer, const void *bytes, size_t size)
{
    if (!td_buffer_reserve(buffer, size))
        return false;
    if (size > 0)
        memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
    return true;
}

bool td_buffer_print(td_buffer *buffer, const char *format, ...)
{
    for (size_t room = 1; td_buffer_reserve(buffer, room);) {
        va_list values;
        va_start(values, format);
        const size_t spare = buffer->capacity - buffer->size;
        const size_t length = (size_t)vsnprintf((char *)buffer->bytes + buffer->size, spare, format, values);
        va_end(values);
        if (length < spare) {
            buffer->size += length;
            return true;
        }
        room = TD_MAX(length, length + 1); /* vsnprintf's -1 must not wrap round to 0 */
    }
    return false;
}

bool td_buffer_lend(td_buffer *buffer, const void *bytes, size_t size)
{
    td_loans *loans = buffer->loans;
    if (!loans || loans->count == TD_MAX_LOANS || size < TD_MIN_LOAN_BYTES)
        return td_buffer_append(buffer, bytes, size);
    loans->items[loans->count++] = (__typeof__(*loans->items)){buffer->size, bytes, size};
    return true;
}

void td_buffer_free(td_buffer *buffer)
{
    td_slab_give(buffer->slab, buffer->bytes);
    *buffer = (td_buffer){0};
}
