/* Takes calls from server to server until each has ended. For one thread. */
#ifndef TD_CLIENT_LIBRARY_DISPATCH_H
#define TD_CLIENT_LIBRARY_DISPATCH_H

#include "client/library/attempt.h"
#include "client/library/transport.h"

typedef struct {
    td_servers *servers;
    const td_client_settings *settings;
    td_transport transport;
    td_calls waiting; /* for a server; new calls are put here */
    td_calls running;
    td_calls ended; /* to be taken away; each has its `error` set */
} td_dispatcher;

/* Ends the calls that are marked as cancelled, or all. */
void td_dispatch_cancel(td_dispatcher *dispatcher, bool all);
/* Does what can be done without waiting, and returns when there will next be more. */
int64_t td_dispatch(td_dispatcher *dispatcher);

#endif
