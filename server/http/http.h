/* The HTTP threads. A connection is suspended while its event is queued or running, and holds no thread. */
#ifndef TD_SERVER_HTTP_HTTP_H
#define TD_SERVER_HTTP_HTTP_H

#include "server/http/address.h"
#include "server/http/call.h"
#include "server/http/security.h"

typedef struct td_http td_http;

/* What the service and `security` point to must outlive the server. Port 0 in `address` becomes the port that
 * was chosen. */
td_code td_http_start(const td_service *service, const td_security *security, td_address *address,
                      td_http **http, td_error *error);
/* Fails readiness, and refuses events from now on. */
void td_http_refuse_events(td_http *http);
/* Then waits until the events already accepted have been answered. Returns how many have not been. */
int td_http_drain(td_http *http, int timeout_s);
/* The queue must have been closed, and every job done. */
void td_http_stop(td_http *http);

#endif
