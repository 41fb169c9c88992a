/* The headers and trailers of an exchange's response, for either transport to send. */
#ifndef TD_SERVER_HTTP_RESPONSE_H
#define TD_SERVER_HTTP_RESPONSE_H

#include "server/http/exchange.h"

/* Where fields go. `add` copies the value, and returns false if it cannot; so do the functions below. */
typedef struct {
    bool (*add)(void *target, const char *name, const char *value);
    void *target;
} td_field_sink;

/* Gives the headers of an exchange that has been answered, apart from its HTTP status and length. */
bool td_response_headers(const td_exchange *exchange, td_field_sink sink);
/* Gives the headers with which a streaming call starts. */
bool td_response_stream_headers(td_field_sink sink);
/* Whether the status follows the body, as after a gRPC call that has succeeded. A failure is gRPC's
 * "trailers-only" response, with its status among the headers. */
bool td_response_has_trailers(const td_exchange *exchange);
/* Gives the trailers of a gRPC call that ends with `status`. */
bool td_response_trailers(const td_error *status, td_field_sink sink);

/* Gives one field whose value is a number. */
bool td_field_add_number(td_field_sink sink, const char *name, int64_t number);

#endif
