/* The daemon's front: its listening sockets, and the two transports that serve what they accept. Both drive
 * an exchange (exchange.h) for each request, and hold no thread while its job waits or runs. */
#ifndef TD_SERVER_TRANSPORT_FRONT_H
#define TD_SERVER_TRANSPORT_FRONT_H

#include "server/http/call.h"
#include "server/http/security.h"
#include "server/transport/address.h"

typedef struct td_front td_front;

/* Listens on `addresses`, one for each of the option `listen`, and starts serving. Port 0 is updated to the
 * port that the system chose. `security`, and all that `service` points to, must outlive the front. */
td_code td_front_start(const td_service *service, const td_security *security, td_address *addresses,
                       td_front **front, td_error *error);
/* Begins a shutdown: readiness checks fail from now on, HTTP/2's clients get GOAWAY, and new events are
 * refused with TD_UNAVAILABLE. */
void td_front_refuse_events(td_front *front);
/* After td_front_refuse_events, waits up to `timeout_s` for the accepted events to be answered. Returns how
 * many are still unanswered. */
int td_front_drain(td_front *front, int timeout_s);
/* Stops the threads and frees the front. Call td_queue_close first, so that no request waits for its job. */
void td_front_stop(td_front *front);

#endif
