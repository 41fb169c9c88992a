/* One HTTP request and its answer, apart from the socket: headers in, body in, then the reply or the error
 * out. */
#ifndef TD_SERVER_HTTP_EXCHANGE_H
#define TD_SERVER_HTTP_EXCHANGE_H

#include <microhttpd.h>

#include "server/http/headers.h"
#include "server/http/upload.h"

/* Whether a response can be made of several pieces. AlmaLinux 9 has the release before. */
#define TD_SENDS_PIECES (MHD_VERSION >= 0x00097300)

typedef struct {
    td_call call;
    td_headers headers;
    const td_adapter *adapter;
    td_upload upload;
    td_loans loans;  /* of large outputs to the reply */
    size_t received; /* bytes of the body, kept or not */
    td_error error;
    unsigned http_status;      /* set early if an error's code does not decide it */
    const char *allowed_verbs; /* if the verb was the error */
    char id[64];               /* by which a failure is found in the log; empty unless it may be there */
    bool counted;
} td_exchange;

/* Takes an exchange that is zeroed but for its headers. False if it must be refused without waiting for the
 * body. */
bool td_exchange_begin(td_exchange *exchange, const td_service *service, bool ready);
/* Keeps part of the body, or drops it if the request has failed. False if there is too much even to drop. */
bool td_exchange_receive(td_exchange *exchange, const char *bytes, size_t size);
/* Decodes and checks the request. True if its job must run before the answer. */
bool td_exchange_prepare(td_exchange *exchange);
/* Sets `error`, `http_status` and the call's reply, then counts and logs the request. False if memory ran
 * out. */
bool td_exchange_answer(td_exchange *exchange);
/* Frees what it holds. One that had no answer counts as cancelled. */
void td_exchange_end(td_exchange *exchange);

#endif
