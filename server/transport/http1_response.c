#include "server/transport/http1_response.h"

#include <string.h>

#include "server/http/pieces.h"
#include "server/http/response.h"

static bool add_header(void *response, const char *name, const char *value)
{
    return MHD_add_response_header(response, name, value);
}

static bool add_trailer(void *response, const char *name, const char *value)
{
    return MHD_add_response_footer(response, name, value);
}

static ssize_t read_chunk(void *reply, uint64_t start, char *chunk, size_t room)
{
    struct iovec pieces[TD_MAX_PIECES];
    const size_t count = td_pieces_list(reply, start, room, pieces);
    char *end = chunk;
    for (size_t i = 0; i < count; i++)
        end = mempcpy(end, pieces[i].iov_base, pieces[i].iov_len);
    return count > 0 ? end - chunk : (ssize_t)MHD_CONTENT_READER_END_OF_STREAM;
}

/* Only a chunked body has trailers. libmicrohttpd 0.9.72 chunks a response only if its size is unknown and it
 * has no "Connection: close", whatever its other headers say. */
static struct MHD_Response *create_chunked(td_buffer *reply)
{
    enum { BLOCK_BYTES = 4 << 10 }; /* for a client that cannot take chunks, which bypass this buffer */
    return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_chunk, reply, NULL);
}

static struct MHD_Response *create_whole(const td_buffer *reply)
{
#if TD_HTTP1_SENDS_PIECES
    struct iovec pieces[TD_MAX_PIECES];
    struct MHD_IoVec converted[TD_MAX_PIECES];
    const size_t count = td_pieces_list(reply, 0, SIZE_MAX, pieces);
    for (size_t i = 0; i < count; i++)
        converted[i] = (struct MHD_IoVec){pieces[i].iov_base, pieces[i].iov_len};
    if (count > 1)
        return MHD_create_response_from_iovec(converted, (unsigned)count, NULL, NULL);
#endif
    return MHD_create_response_from_buffer(reply->size, reply->bytes, MHD_RESPMEM_PERSISTENT);
}

enum MHD_Result td_http1_respond(td_exchange *exchange, struct MHD_Connection *connection, bool last)
{
    if (!td_exchange_answer(exchange))
        return MHD_NO;
    const bool has_trailers = td_response_has_trailers(exchange);
    td_buffer *reply = &exchange->call.reply;
    struct MHD_Response *response = has_trailers ? create_chunked(reply) : create_whole(reply);
    if (!response)
        return MHD_NO;
    const bool queued =
        td_response_headers(exchange, (td_field_sink){add_header, response}) &&
        (has_trailers ? td_response_trailers(&exchange->error, (td_field_sink){add_trailer, response})
                      : !last || add_header(response, MHD_HTTP_HEADER_CONNECTION, "close")) &&
        MHD_queue_response(connection, exchange->http_status, response);
    MHD_destroy_response(response);
    return queued ? MHD_YES : MHD_NO;
}
