#include "server/http/pieces.h"

#include "common/macros.h"

static size_t count_loans(const td_buffer *buffer)
{
    return buffer->loans ? buffer->loans->count : 0;
}

size_t td_pieces_size(const td_buffer *buffer)
{
    size_t size = buffer->size;
    for (size_t i = 0; i < count_loans(buffer); i++)
        size += buffer->loans->items[i].size;
    return size;
}

typedef struct {
    size_t to_skip, to_list;
    struct iovec *next;
} listing;

static void list(listing *self, const uint8_t *bytes, size_t from, size_t to)
{
    const size_t skipped = TD_MIN(self->to_skip, to - from),
                 listed = TD_MIN(self->to_list, to - from - skipped);
    self->to_skip -= skipped;
    self->to_list -= listed;
    if (listed > 0)
        *self->next++ = (struct iovec){(void *)(bytes + from + skipped), listed};
}

size_t td_pieces_list(const td_buffer *buffer, size_t start, size_t most, struct iovec pieces[TD_MAX_PIECES])
{
    listing state = {start, most, pieces};
    size_t at = 0;
    for (size_t i = 0; i < count_loans(buffer); at = buffer->loans->items[i++].at) {
        list(&state, buffer->bytes, at, buffer->loans->items[i].at);
        list(&state, buffer->loans->items[i].bytes, 0, buffer->loans->items[i].size);
    }
    list(&state, buffer->bytes, at, buffer->size);
    return (size_t)(state.next - pieces);
}
