/* An exchange is one HTTP request and its response: the headers, framing, compression and status around a
 * call (call.h). It touches no socket, so that fuzzers can drive it. Call these functions in the order
 * given. A streaming call has an exchange for each of its messages, all with the same headers. */
#ifndef TD_SERVER_HTTP_EXCHANGE_H
#define TD_SERVER_HTTP_EXCHANGE_H

#include "server/http/adapter.h"
#include "server/http/headers.h"
#include "server/http/request_log.h"
#include "server/http/upload.h"

#define TD_GRPC_TYPE "application/grpc"

typedef struct {
    td_call call;
    td_headers headers;
    bool can_lend; /* the transport can send a reply from several pieces of memory */
    const td_adapter *adapter;
    td_upload upload;
    td_loans loans;            /* the large outputs that the reply points at, instead of copying them */
    size_t received;           /* the bytes of the body so far, including any that were dropped */
    td_error error;            /* the first failure; its code is TD_OK while there is none */
    unsigned http_status;      /* 0 until the answer, unless the error needs a status of its own, as 405 */
    const char *allowed_verbs; /* the Allow header, if the request had the wrong HTTP method */
    td_request_id id;          /* the X-Request-Id header of the response; empty for none */
    td_request_times times;
    bool is_admitted;          /* the headers were in order */
    bool is_open, is_accepted; /* it is counted in those members of td_traffic */
    bool counted;              /* the request has been counted in the metrics and logged */
} td_exchange;

/* Acts on the request's headers. The exchange must be zeroed, except for `headers`, `can_lend` and the job's
 * callbacks. `takes_events` is false if the client has had its notice of a shutdown. Returns false if the
 * request has failed and must be answered at once; after most failures it returns true, so that the client
 * can finish sending and then read why. */
bool td_exchange_begin(td_exchange *exchange, const td_service *service, bool takes_events);
/* For gRPC: returns the bytes that the frame's prefix lacks, or once that is whole, those that its message
 * lacks. */
size_t td_exchange_lacks(const td_exchange *exchange);
/* Takes the next part of the body, or drops it if the request has failed. Returns false if the body is so far
 * over the limit that the connection should be closed. */
bool td_exchange_receive(td_exchange *exchange, const char *bytes, size_t size);
/* Decodes and checks the whole request, and hands any event to the queue. Returns true if the answer must
 * wait for the job's `on_done`. */
bool td_exchange_submit(td_exchange *exchange);
/* Sets `error`, `http_status` and `call.reply`, then counts and logs the request. Returns false if there was
 * no memory even for an error's body. */
bool td_exchange_answer(td_exchange *exchange);
/* Whether a failure is one event's in a stream, which is answered by a message while the stream goes on. */
bool td_exchange_fails_alone(const td_exchange *exchange);
/* Frees what the exchange holds, at any stage. One that was never answered is counted as cancelled. */
void td_exchange_end(td_exchange *exchange);

#endif
