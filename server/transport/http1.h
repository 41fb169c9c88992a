/* HTTP/1.1, on libmicrohttpd's threads. A connection is suspended while its job waits or runs. */
#ifndef TD_SERVER_TRANSPORT_HTTP1_H
#define TD_SERVER_TRANSPORT_HTTP1_H

#include "server/http/call.h"
#include "server/http/security.h"
#include "server/transport/listener.h"

typedef struct td_http1 td_http1;

/* Starts the threads, for up to `limit` connections. Call td_http1_stop even after a failure. */
td_code td_http1_start(const td_service *service, const td_security *security, int limit, td_http1 **http1,
                       td_error *error);
/* Takes a connection over, and closes it if it cannot be served. */
void td_http1_adopt(td_http1 *http1, const td_arrival *arrival);
/* Closes every connection, none of which may be suspended, and stops the threads. Accepts NULL. */
void td_http1_stop(td_http1 *http1);

#endif
