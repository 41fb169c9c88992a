/* The log's line for a request that has ended. */
#ifndef TD_SERVER_HTTP_REQUEST_LOG_H
#define TD_SERVER_HTTP_REQUEST_LOG_H

#include "server/http/call.h"
#include "server/http/headers.h"

/* The name by which a client can find its request in the log: the client's own id, or else a serial
 * number. */
typedef struct {
    char text[64];
} td_request_id;

/* Logs a call that failed with `error`, unless too many are failing. With the option log_requests, it logs
 * every inference call, without limit. Sets `*id` for all such calls, and leaves it alone for the rest. */
void td_log_request(td_call *call, const td_headers *headers, const td_error *error, int64_t elapsed_us,
                    td_request_id *id);

#endif
