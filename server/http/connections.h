/* A thread that sweeps the open connections for trouble that libmicrohttpd does not notice. It cancels the
 * job of a client that has gone. It closes transfers that are too slow, and idle connections that keep new
 * ones out. */
#ifndef TD_SERVER_HTTP_CONNECTIONS_H
#define TD_SERVER_HTTP_CONNECTIONS_H

#include <netinet/in.h>

#include "server/options.h"
#include "server/schedule/queue.h"

typedef struct td_connections td_connections;
typedef struct td_connection td_connection;

/* What a connection is doing. */
typedef enum {
    TD_IDLE,
    TD_RECEIVING,
    TD_WORKING, /* from the end of a request's body until its reply is ready */
    TD_SENDING,
    TD_PASSING,     /* from td_connection_pass until td_connection_claim */
    TD_MULTIPLEXING /* it speaks HTTP/2, whose loop times each call, so the sweep leaves it alone */
} td_phase;

/* Starts the sweeping thread. The caller must keep no more than `limit` connections open at once. */
td_code td_connections_create(td_queue *queue, size_t limit, const td_options *options,
                              td_connections **connections, td_error *error);
/* Stops the thread and frees the list, with any that were never claimed. Accepts NULL. */
void td_connections_free(td_connections *connections);
/* Returns the number of open connections. */
size_t td_connections_count(const td_connections *connections);
/* Whether the open connections have reached the limit. */
bool td_connections_full(const td_connections *connections);
/* Returns the clock by which clients are timed, which stands still while the process is suspended. */
int64_t td_connections_now_us(const td_connections *connections);

/* Adds an accepted socket to the sweep, in the phase TD_IDLE. Returns NULL if memory has run out. */
td_connection *td_connection_add(td_connections *connections, int socket, const struct sockaddr *peer);
/* Frees a connection. Call it before the socket is closed, or a sweep might shut down another socket that has
 * been given the same descriptor. Accepts NULL. */
void td_connection_remove(td_connection *connection);
/* Returns the numeric address of the connection's peer, with no port. */
const char *td_connection_peer(const td_connection *connection);
/* Whether the peer is one of the option trusted_peers. */
bool td_connection_is_trusted(const td_connection *connection);
/* Remembers that the peer forwards other hosts' requests. */
void td_connection_note_proxy(const td_connection *connection);
/* Whether that was noted on any connection from this peer, or by chance from one whose address hashes alike.
 */
bool td_connection_is_from_proxy(const td_connection *connection);

/* Gives a connection up, until the thread that libmicrohttpd chooses for its socket claims it. It still
 * counts meanwhile. libmicrohttpd may close the socket and say nothing, so one that is never claimed is
 * freed. */
void td_connection_pass(td_connection *connection);
/* Returns the connection that was last passed with this socket, in the phase TD_IDLE; or NULL. */
td_connection *td_connection_claim(td_connections *connections, int socket);

/* Only the thread that serves a connection may call the functions below. */

/* Starts a phase and its time limit, and undoes td_connection_await and td_connection_hold. */
void td_connection_enter(td_connection *connection, td_phase phase);
/* Has `job` cancelled if the client goes away before the next phase. */
void td_connection_await(td_connection *connection, td_job *job);
/* Says how many bytes of max_queue_mib the transfer holds. The more it holds, the faster it must move. */
void td_connection_hold(td_connection *connection, size_t bytes);
/* For TD_MULTIPLEXING: whether the queue is over half full, and the transfers under way, which hold `bytes`
 * and of which the oldest began at `since_us`, together move too slowly. Call it several times a second. */
bool td_connection_has_stalled(td_connection *connection, size_t bytes, int64_t since_us);

#endif
