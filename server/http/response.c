#include "server/http/response.h"

#include <inttypes.h>
#include <stdio.h>

#include "proto/status.h"

bool td_field_add_number(td_field_sink sink, const char *name, int64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, number);
    return sink.add(sink.target, name, text);
}

/* Adds a field, percent-encoded as gRPC requires. That also keeps a client's text from ending the line and
 * forging another header. */
static bool add_text(td_field_sink sink, const char *name, const char *text)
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
    return sink.add(sink.target, name, encoded);
}

static bool add_if(bool wanted, td_field_sink sink, const char *name, const char *value)
{
    return !wanted || sink.add(sink.target, name, value);
}

bool td_response_trailers(const td_error *status, td_field_sink sink)
{
    if (status->code == TD_OK)
        return sink.add(sink.target, TD_GRPC_STATUS_HEADER, "0");
    return td_field_add_number(sink, TD_GRPC_STATUS_HEADER, status->code) &&
           add_text(sink, TD_GRPC_MESSAGE_HEADER, status->message);
}

static bool add_faulty_input(td_field_sink sink, const td_error *error)
{
    return !error->tensor[0] ||
           (add_text(sink, TD_TENSOR_HEADER, error->tensor) &&
            (error->row == TD_NO_ROW || td_field_add_number(sink, TD_ROW_HEADER, error->row)));
}

static bool add_error(td_field_sink sink, const td_exchange *exchange)
{
    return td_response_trailers(&exchange->error, sink) && add_faulty_input(sink, &exchange->error) &&
           add_if(exchange->allowed_verbs, sink, "Allow", exchange->allowed_verbs) &&
           add_if(exchange->error.code == TD_UNAUTHENTICATED, sink, "WWW-Authenticate", "Bearer");
}

static bool add_type(td_field_sink sink, const char *content_type, bool is_grpc)
{
    return sink.add(sink.target, "Content-Type", content_type) &&
           add_if(is_grpc, sink, "grpc-accept-encoding", "identity,deflate,gzip");
}

bool td_response_headers(const td_exchange *exchange, td_field_sink sink)
{
    const td_call *call = &exchange->call;
    return add_type(sink, call->content_type, exchange->upload.framed) &&
           (call->json_bytes < 0 || td_field_add_number(sink, TD_JSON_LENGTH_HEADER, call->json_bytes)) &&
           (!exchange->id.text[0] || add_text(sink, TD_REQUEST_ID_HEADER, exchange->id.text)) &&
           (exchange->error.code == TD_OK || add_error(sink, exchange));
}

bool td_response_stream_headers(td_field_sink sink)
{
    return add_type(sink, TD_GRPC_TYPE, true);
}

bool td_response_has_trailers(const td_exchange *exchange)
{
    return exchange->upload.framed && exchange->error.code == TD_OK;
}
