#include "server/http/response.h"

#include <inttypes.h>
#include <stdio.h>

#include "proto/status.h"

typedef enum MHD_Result field_adder(struct MHD_Response *response, const char *name, const char *value);

static bool add_number(field_adder *add, struct MHD_Response *response, const char *name, int64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, number);
    return add(response, name, text);
}

/* Adds a header or trailer, percent-encoded as gRPC requires. That also keeps a client's text from ending the
 * line and forging another header. */
static bool add_text(field_adder *add, struct MHD_Response *response, const char *name, const char *text)
{
    static const char hex[] = "0123456789ABCDEF";
    char encoded[3 * sizeof((td_error){0}.message)], *end = encoded;
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        const bool outer_space = *at == ' ' && (end == encoded || !at[1]); /* which HTTP/2 forbids */
        if (*at >= ' ' && *at <= '~' && *at != '%' && !outer_space) {
            *end++ = (char)*at;
            continue;
        }
        *end++ = '%';
        *end++ = hex[*at >> 4];
        *end++ = hex[*at & 0xf];
    }
    *end = '\0';
    return add(response, name, encoded);
}

static bool add_if(bool wanted, struct MHD_Response *response, const char *name, const char *value)
{
    return !wanted || MHD_add_response_header(response, name, value);
}

static bool add_status(field_adder *add, struct MHD_Response *response, const td_error *error)
{
    return add_number(add, response, TD_GRPC_STATUS_HEADER, error->code) &&
           (error->code == TD_OK || add_text(add, response, TD_GRPC_MESSAGE_HEADER, error->message));
}

static bool add_faulty_input(struct MHD_Response *response, const td_error *error)
{
    return !error->tensor[0] ||
           (add_text(MHD_add_response_header, response, TD_TENSOR_HEADER, error->tensor) &&
            (error->row == TD_NO_ROW ||
             add_number(MHD_add_response_header, response, TD_ROW_HEADER, error->row)));
}

static bool add_error(struct MHD_Response *response, const td_exchange *exchange)
{
    return add_status(MHD_add_response_header, response, &exchange->error) &&
           add_faulty_input(response, &exchange->error) &&
           add_if(exchange->allowed_verbs, response, MHD_HTTP_HEADER_ALLOW, exchange->allowed_verbs) &&
           add_if(exchange->error.code == TD_UNAUTHENTICATED, response, MHD_HTTP_HEADER_WWW_AUTHENTICATE,
                  "Bearer");
}

/* A failure is gRPC's "trailers-only" response, with its status among the headers. Otherwise the status
 * follows the message, and only a chunked body has trailers. */
static bool add_grpc(struct MHD_Response *response, const td_error *error)
{
    return MHD_add_response_header(response, "grpc-accept-encoding", "identity,deflate,gzip") &&
           (error->code != TD_OK ||
            (MHD_add_response_header(response, MHD_HTTP_HEADER_TRANSFER_ENCODING, "chunked") &&
             add_status(MHD_add_response_footer, response, error)));
}

/* The response borrows the reply and the outputs lent to it, which last until the exchange ends. */
static struct MHD_Response *create_response(const td_buffer *reply, const td_loans *loans)
{
#if TD_SENDS_PIECES
    if (loans->count > 0) {
        struct MHD_IoVec pieces[2 * TD_MAX_LOANS + 1], *next = pieces;
        size_t at = 0;
        for (size_t i = 0; i < loans->count; at = loans->items[i++].at) {
            *next++ = (struct MHD_IoVec){reply->bytes + at, loans->items[i].at - at};
            *next++ = (struct MHD_IoVec){loans->items[i].bytes, loans->items[i].size};
        }
        *next++ = (struct MHD_IoVec){reply->bytes + at, reply->size - at};
        return MHD_create_response_from_iovec(pieces, (unsigned)(next - pieces), NULL, NULL);
    }
#endif
    (void)loans;
    return MHD_create_response_from_buffer(reply->size, reply->bytes, MHD_RESPMEM_PERSISTENT);
}

enum MHD_Result td_respond(td_exchange *exchange, struct MHD_Connection *connection, bool last)
{
    if (!td_exchange_answer(exchange))
        return MHD_NO;
    const td_call *call = &exchange->call;
    struct MHD_Response *response = create_response(&call->reply, &exchange->loans);
    if (!response)
        return MHD_NO;
    const bool queued = MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, call->content_type) &&
                        add_if(last, response, MHD_HTTP_HEADER_CONNECTION, "close") &&
                        (call->json_bytes < 0 || add_number(MHD_add_response_header, response,
                                                            TD_JSON_LENGTH_HEADER, call->json_bytes)) &&
                        (!exchange->id.text[0] || add_text(MHD_add_response_header, response,
                                                           TD_REQUEST_ID_HEADER, exchange->id.text)) &&
                        (exchange->error.code == TD_OK || add_error(response, exchange)) &&
                        (!exchange->upload.framed || add_grpc(response, &exchange->error)) &&
                        MHD_queue_response(connection, exchange->http_status, response);
    MHD_destroy_response(response);
    return queued ? MHD_YES : MHD_NO;
}
