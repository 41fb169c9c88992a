/* The HTTP server: libmicrohttpd's threads, which drive an exchange (exchange.h) for each request. A
 * connection is suspended while its job waits or runs, so it holds no thread meanwhile. */
#ifndef TD_SERVER_HTTP_HTTP_H
#define TD_SERVER_HTTP_HTTP_H

#include "server/http/address.h"
#include "server/http/call.h"
#include "server/http/security.h"

typedef struct td_http td_http;

/* Listens on `address` and starts serving. Port 0 is updated to the port that the system chose. `security`,
 * and all that `service` points to, must outlive the server. */
td_code td_http_start(const td_service *service, const td_security *security, td_address *address,
                      td_http **http, td_error *error);
/* Begins a shutdown: readiness checks fail from now on, and new events are refused with TD_UNAVAILABLE. */
void td_http_refuse_events(td_http *http);
/* After td_http_refuse_events, waits up to `timeout_s` for the accepted events to be answered. Returns how
 * many are still unanswered. */
int td_http_drain(td_http *http, int timeout_s);
/* Stops the threads and frees the server. Call td_queue_close first, so that no connection is suspended. */
void td_http_stop(td_http *http);

#endif
