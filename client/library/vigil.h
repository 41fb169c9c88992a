/* Tells a frozen server from a slow one. A server that holds calls and has gone silent is asked whether it is
 * alive, which a daemon answers however busy its devices are. For one thread. */
#ifndef TD_CLIENT_LIBRARY_VIGIL_H
#define TD_CLIENT_LIBRARY_VIGIL_H

#include "client/library/attempt.h"
#include "client/library/transport.h"

/* Asks those that are due. Returns when the next will be. */
int64_t td_vigil_ask(td_servers *servers, const td_client_settings *settings, td_transport *transport);
/* For a transfer that has ended and is no call's. Returns its server if that is frozen, or else NULL. */
td_server *td_vigil_conclude(td_servers *servers, td_transport *transport, CURL *curl, CURLcode outcome);
/* Drops the questions under way. */
void td_vigil_stop(td_servers *servers, td_transport *transport);

#endif
