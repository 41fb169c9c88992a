/* Tells a frozen server from a slow one. A server that holds calls and has gone silent is sent a liveness
 * check, which a daemon answers however busy its devices are. Only the loop's thread may call these. */
#ifndef TD_CLIENT_LIBRARY_LIVENESS_H
#define TD_CLIENT_LIBRARY_LIVENESS_H

#include "client/library/attempt.h"
#include "client/library/transport.h"

/* Starts a check of each server that has been silent for a second. Returns the time at which the next is due,
 * or TD_NEVER. A client with one server checks nothing, since its calls have nowhere else to go. */
int64_t td_liveness_check(td_servers *servers, const td_client_settings *settings, td_transport *transport);
/* Concludes a check whose transfer has ended. Returns the server if it proved to be frozen, or else NULL. */
td_server *td_liveness_conclude(td_servers *servers, td_transport *transport, CURL *curl, CURLcode outcome);
/* Abandons the checks that are under way. */
void td_liveness_stop(td_servers *servers, td_transport *transport);

#endif
