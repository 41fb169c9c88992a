/* Watches the connections for what libmicrohttpd does not notice: a client that has gone while its event
 * waits, or in the middle of an upload; a transfer that drags on, or stalls in a crowded queue; and idle
 * connections that keep new ones out. */
#ifndef TD_SERVER_HTTP_CONNECTIONS_H
#define TD_SERVER_HTTP_CONNECTIONS_H

#include <netinet/in.h>

#include "server/options.h"
#include "server/schedule/queue.h"

typedef struct td_connections td_connections;
typedef struct td_connection td_connection;

typedef enum { TD_IDLE, TD_RECEIVING, TD_WORKING, TD_SENDING } td_phase;

/* No more than `limit` connections may be added at once. */
td_code td_connections_create(td_queue *queue, size_t limit, const td_options *options,
                              td_connections **connections, td_error *error);
/* Accepts NULL. */
void td_connections_free(td_connections *connections);
size_t td_connections_count(const td_connections *connections);
bool td_connections_full(const td_connections *connections);

/* NULL if memory has run out. Remove a connection before its socket is closed. Removing accepts NULL. */
td_connection *td_connection_add(td_connections *connections, int socket, const struct sockaddr *peer);
void td_connection_remove(td_connection *connection);
/* Its peer's address, with no port. */
const char *td_connection_peer(const td_connection *connection);

/* Only a connection's own thread calls these. The job is cancelled if the client goes, until the next phase.
 */
void td_connection_enter(td_connection *connection, td_phase phase);
void td_connection_await(td_connection *connection, td_job *job);
/* Says how many of the queue's bytes its transfer holds, until the next phase. */
void td_connection_hold(td_connection *connection, size_t bytes);

#endif
