#include "proto/memory.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_BLOCKS = 1 << 14 }; /* a tensor takes about ten, and an entry in a list of models five */

struct td_heap_block {
    struct td_heap_block *next;
    max_align_t data[];
};

bool td_buffer_reserve(td_buffer *buffer, size_t more)
{
    if (buffer->bytes && more <= buffer->capacity - buffer->size)
        return true;
    const size_t capacity = TD_MAX(buffer->size + TD_MAX(more, 1), 2 * buffer->capacity);
    uint8_t *bytes = realloc(buffer->bytes, capacity);
    if (!bytes)
        return false;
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
    free(buffer->bytes);
    *buffer = (td_buffer){0};
}

void *td_heap_take(td_heap *heap, size_t count, size_t size)
{
    size_t bytes = 0;
    const bool allowed = !__builtin_mul_overflow(count, size, &bytes) && bytes <= heap->budget - heap->used &&
                         heap->count < MAX_BLOCKS;
    struct td_heap_block *block = allowed ? malloc(sizeof *block + bytes) : NULL;
    if (!block) {
        heap->ran_out = heap->ran_out || allowed;
        heap->refused = true;
        return NULL;
    }
    block->next = heap->blocks;
    heap->blocks = block;
    heap->used += bytes;
    heap->count++;
    return block->data;
}

void td_heap_free(td_heap *heap)
{
    while (heap->blocks) {
        struct td_heap_block *next = heap->blocks->next;
        free(heap->blocks);
        heap->blocks = next;
    }
    *heap = (td_heap){.budget = heap->budget};
}
