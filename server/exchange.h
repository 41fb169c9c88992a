/* One HTTP request and its response: headers in, body in, then the answer or the error out. */
#ifndef TD_SERVER_EXCHANGE_H
#define TD_SERVER_EXCHANGE_H

#include <microhttpd.h>

#include "server/call.h"

typedef struct {
    td_call call;
    struct MHD_Connection *connection;
    const td_adapter *adapter;
    size_t received; /* bytes of the body, kept or not */
    td_error error;
    unsigned http_status;      /* of an error, where its code does not decide that */
    const char *allowed_verbs; /* if the verb was the error */
} td_exchange;

/* Reads the headers into a zeroed exchange. False if it must be refused without waiting for the body. */
bool td_exchange_begin(td_exchange *exchange, const td_service *service, struct MHD_Connection *connection,
                       const char *verb, const char *path, bool ready);
/* Keeps part of the body, or drops it if the request has failed. False if there is too much even to drop. */
bool td_exchange_receive(td_exchange *exchange, const char *bytes, size_t size);
/* Decodes and checks the request. True if its job must run before the response. */
bool td_exchange_prepare(td_exchange *exchange);
enum MHD_Result td_exchange_respond(td_exchange *exchange);

#endif
