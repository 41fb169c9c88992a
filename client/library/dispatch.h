/* Sends each call to a server, and on to others when that fails, until the call has ended. Only the loop's
 * thread may use a dispatcher. */
#ifndef TD_CLIENT_LIBRARY_DISPATCH_H
#define TD_CLIENT_LIBRARY_DISPATCH_H

#include "client/library/attempt.h"
#include "client/library/transport.h"

typedef struct {
    td_servers *servers;
    const td_client_settings *settings;
    td_transport transport;
    td_calls waiting; /* calls that have no attempt under way; the owner adds new ones here */
    td_calls running; /* calls that are with a server */
    td_calls ended;   /* calls for the owner to take away, each with its `error` set */
} td_dispatcher;

/* Ends the calls that are marked as cancelled, or every call if `all`. */
void td_dispatch_cancel(td_dispatcher *dispatcher, bool all);
/* Moves bytes, and concludes and starts attempts, without waiting. Returns the time at which it must be
 * called again even if the network is quiet, or TD_NEVER. */
int64_t td_dispatch(td_dispatcher *dispatcher);

#endif
