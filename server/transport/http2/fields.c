#include "server/transport/http2/fields.h"

#include <string.h>

#include "server/http/pieces.h"
#include "server/http/response.h"

/* Room for the most that a response has: an error's message, tensor and id, each tripled by encoding. */
typedef struct {
    nghttp2_nv items[16];
    size_t count;
    char text[4 << 10], *end;
} field_list;

/* nghttp2 copies the list when it is submitted, and puts the names in lower case. */
static bool add(void *target, const char *name, const char *value)
{
    field_list *list = target;
    const size_t size = strlen(value);
    if (list->count == TD_COUNT(list->items) || size > (size_t)(list->text + sizeof list->text - list->end))
        return false;
    list->items[list->count++] = (nghttp2_nv){(uint8_t *)name, (uint8_t *)list->end, strlen(name), size};
    list->end = mempcpy(list->end, value, size);
    return true;
}

static td_field_sink begin_list(field_list *list)
{
    list->count = 0;
    list->end = list->text;
    return (td_field_sink){add, list};
}

bool td_submit_answer(nghttp2_session *framer, int32_t stream, const td_exchange *exchange,
                      const nghttp2_data_provider *body)
{
    field_list list;
    const td_field_sink sink = begin_list(&list);
    return td_field_add_number(sink, ":status", exchange->http_status) &&
           td_response_headers(exchange, sink) &&
           (exchange->upload.framed ||
            td_field_add_number(sink, "Content-Length", (int64_t)td_pieces_size(&exchange->call.reply))) &&
           nghttp2_submit_response(framer, stream, list.items, list.count, body) == 0;
}

bool td_submit_stream_start(nghttp2_session *framer, int32_t stream, const nghttp2_data_provider *body)
{
    field_list list;
    const td_field_sink sink = begin_list(&list);
    return add(&list, ":status", "200") && td_response_stream_headers(sink) &&
           nghttp2_submit_response(framer, stream, list.items, list.count, body) == 0;
}

bool td_submit_continue(nghttp2_session *framer, int32_t stream)
{
    field_list list;
    begin_list(&list);
    return add(&list, ":status", "100") &&
           nghttp2_submit_headers(framer, NGHTTP2_FLAG_NONE, stream, NULL, list.items, list.count, NULL) == 0;
}

bool td_submit_status(nghttp2_session *framer, int32_t stream, const td_error *status)
{
    field_list list;
    return td_response_trailers(status, begin_list(&list)) &&
           nghttp2_submit_trailer(framer, stream, list.items, list.count) == 0;
}
