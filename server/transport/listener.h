/* A thread that accepts connections on every address, while there is room for them. It waits for each
 * client's first bytes, looks at them without taking them, and hands the connection to the transport that
 * they ask for. */
#ifndef TD_SERVER_TRANSPORT_LISTENER_H
#define TD_SERVER_TRANSPORT_LISTENER_H

#include "server/http/connections.h"
#include "server/transport/address.h"
#include "server/transport/greeting.h"

typedef struct td_listener td_listener;

typedef struct {
    int socket;      /* non-blocking */
    td_address peer; /* with no text */
    td_connection *connection;
    td_protocol protocol;
} td_arrival;

/* Closes a connection that will not be served. */
void td_arrival_close(const td_arrival *arrival);

/* Takes over the arrival's socket and connection. It is called on the listener's thread. */
typedef void td_arrival_handler(void *context, const td_arrival *arrival);

/* Listens on `addresses`, one for each of the option `listen`, as td_address_listen does. `*last_socket` is
 * the last descriptor that this opened. Call td_listener_close even after a failure. */
td_code td_listener_open(const td_options *options, td_address *addresses, td_listener **listener,
                         int *last_socket, td_error *error);
/* Starts the thread. */
td_code td_listener_start(td_listener *listener, td_connections *connections, td_arrival_handler *handler,
                          void *context, td_error *error);
/* Stops the thread, and closes the sockets that have not been handed over. Accepts NULL. */
void td_listener_close(td_listener *listener);

#endif
