/* An exchange is one HTTP request and its response: the headers, framing, compression and status around a
 * call (call.h). It touches no socket, so that fuzzers can drive it. Call these functions in the order
 * given. */
#ifndef TD_SERVER_HTTP_EXCHANGE_H
#define TD_SERVER_HTTP_EXCHANGE_H

#include <microhttpd.h>

#include "server/http/adapter.h"
#include "server/http/headers.h"
#include "server/http/request_log.h"
#include "server/http/upload.h"

/* Whether libmicrohttpd can send a response from several pieces of memory, which saves copying large outputs.
 * That came in 0.9.73, and AlmaLinux 9 has 0.9.72. */
#define TD_SENDS_PIECES (MHD_VERSION >= 0x00097300)

typedef struct {
    td_call call;
    td_headers headers;
    const td_adapter *adapter;
    td_upload upload;
    td_loans loans;            /* the large outputs that the reply points at, instead of copying them */
    size_t received;           /* the bytes of the body so far, including any that were dropped */
    td_error error;            /* the first failure; its code is TD_OK while there is none */
    unsigned http_status;      /* 0 until the answer, unless the error needs a status of its own, as 405 */
    const char *allowed_verbs; /* the Allow header, if the request had the wrong HTTP method */
    td_request_id id;          /* the X-Request-Id header of the response; empty for none */
    bool counted;              /* the request has been counted in the metrics and logged */
} td_exchange;

/* Acts on the request's headers. The exchange must be zeroed, except for `headers` and the job's callbacks.
 * `ready` says whether the server takes events. Returns false if the request has failed and must be answered
 * at once; after most failures it returns true, so that the client can finish sending and then read why. */
bool td_exchange_begin(td_exchange *exchange, const td_service *service, bool ready);
/* Takes the next part of the body, or drops it if the request has failed. Returns false if the body is so far
 * over the limit that the connection should be closed. */
bool td_exchange_receive(td_exchange *exchange, const char *bytes, size_t size);
/* Decodes and checks the whole request. Returns true if `call.job` must be run before the answer. */
bool td_exchange_prepare(td_exchange *exchange);
/* Sets `error`, `http_status` and `call.reply`, then counts and logs the request. Returns false if there was
 * no memory even for an error's body. */
bool td_exchange_answer(td_exchange *exchange);
/* Frees what the exchange holds, at any stage. One that was never answered is counted as cancelled. */
void td_exchange_end(td_exchange *exchange);

#endif
