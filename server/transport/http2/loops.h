/* HTTP/2's threads. Each is an epoll loop over its own sessions (session.h), which stay with it. */
#ifndef TD_SERVER_TRANSPORT_HTTP2_LOOPS_H
#define TD_SERVER_TRANSPORT_HTTP2_LOOPS_H

#include "server/http/call.h"
#include "server/http/security.h"
#include "server/transport/listener.h"

typedef struct td_http2 td_http2;

/* Starts the threads. Call td_http2_stop even after a failure. */
td_code td_http2_start(const td_service *service, const td_security *security, td_http2 **http2,
                       td_error *error);
/* Takes a connection over, and closes it if it cannot be served. */
void td_http2_adopt(td_http2 *http2, const td_arrival *arrival);
/* Call this once `draining` has been set in the service's traffic, so that clients get their GOAWAY at once.
 */
void td_http2_notice_draining(td_http2 *http2);
/* Gives the connections until `deadline_us` to deliver what they have, then closes them and stops the
 * threads. Every job must have ended. Accepts NULL. */
void td_http2_stop(td_http2 *http2, int64_t deadline_us);

#endif
