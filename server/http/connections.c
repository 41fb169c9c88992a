#include "server/http/connections.h"

#include <arpa/inet.h>
#include <linux/sockios.h>
#include <linux/tcp.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <xxhash.h>

#include "server/ticker.h"

enum {
    /* The time between sweeps. Polling all sockets this often costs a request nothing, whereas registering
     * each with epoll would cost it two system calls. */
    SWEEP_US = 20 * TD_US_PER_MS,
    /* At the limit of connections, one that has been idle for this long is closed to make room. */
    CLOSABLE_IDLE_US = TD_US_PER_S,
    /* One sweep closes no more idle connections than the limit over this number. */
    CLOSED_PER_SWEEP_DIVISOR = 16,
    /* A gap between sweeps beyond this means that the daemon was suspended, which no client is blamed for. */
    SUSPENDED_US = 10 * SWEEP_US,
};

struct td_connection {
    td_connections *all;
    int socket;
    char peer[INET6_ADDRSTRLEN];
    bool is_trusted;
    _Atomic td_phase phase;
    _Atomic int64_t since_us;
    atomic_size_t held;
    int64_t measured_us; /* when a sweep last read `moved`, the bytes in both directions */
    uint64_t moved;
    td_job *_Atomic job; /* cleared only under the lock, so that a sweep never cancels a freed job */
    TAILQ_ENTRY(td_connection) link;
};

struct td_connections {
    td_queue *queue;
    size_t limit;
    const td_networks *trusted;
    int64_t transfer_timeout_us, stall_timeout_us;
    td_ticker ticker;
    pthread_mutex_t lock; /* guards the list; a sweep takes the queue's lock while holding this one */
    TAILQ_HEAD(connection_list, td_connection) list;
    atomic_size_t count;
    struct pollfd *polls;
    td_connection **polled;
    int64_t swept_us;
    _Atomic int64_t suspended_us; /* the total time for which the process has been suspended */
    _Atomic uint64_t proxies;     /* has the peer_bit of each peer that is a proxy */
};

int64_t td_connections_now_us(const td_connections *connections)
{
    return td_now_us() - connections->suspended_us;
}

/* Whether the client is what holds up a transfer. If the socket has unread bytes, or has sent all that it was
 * given, it is the daemon that is behind. */
static bool waits_for_peer(const td_connection *connection, td_phase phase)
{
    int queued = 0;
    ioctl(connection->socket, phase == TD_SENDING ? SIOCOUTQ : SIOCINQ, &queued);
    return phase == TD_SENDING ? queued > 0 : queued == 0;
}

/* Whether a transfer, at its speed since it was last measured, would need longer than transfer_timeout_s to
 * move the bytes that it holds. */
static bool has_stalled(td_connection *connection, td_phase phase, int64_t now_us)
{
    const td_connections *all = connection->all;
    const bool measured = connection->measured_us >= connection->since_us;
    const int64_t elapsed_us = now_us - connection->measured_us;
    if (connection->held == 0 || (measured && elapsed_us < all->stall_timeout_us))
        return false;
    struct tcp_info info = {0};
    getsockopt(connection->socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    const uint64_t moved = info.tcpi_bytes_received + info.tcpi_bytes_acked - connection->moved;
    connection->moved += moved;
    connection->measured_us = now_us;
    const double due = (double)connection->held * (double)elapsed_us / (double)all->transfer_timeout_us;
    return measured && (double)moved < due && waits_for_peer(connection, phase);
}

/* The caller holds the lock. */
static void forget(td_connection *connection)
{
    TAILQ_REMOVE(&connection->all->list, connection, link);
    connection->all->count--;
    free(connection);
}

/* Shuts down the sockets that are too slow or are in the way, which makes their HTTP threads close them.
 * Lists in `polls` those that must be checked for a client that has gone, and returns their number. */
static size_t close_overdue(td_connections *all)
{
    const int64_t gap_us = td_now_us() - all->swept_us;
    all->swept_us += gap_us;
    all->suspended_us += TD_MAX(gap_us - SUSPENDED_US, 0);
    const int64_t now_us = td_connections_now_us(all);
    size_t polled = 0,
           to_close = td_connections_full(all) ? TD_CEIL_DIV(all->limit, CLOSED_PER_SWEEP_DIVISOR) : 0;
    const bool is_tight = td_queue_is_over_half_full(all->queue);
    for (td_connection *each = TAILQ_FIRST(&all->list), *next = NULL; each; each = next) {
        next = TAILQ_NEXT(each, link);
        const td_phase phase = each->phase;
        const int64_t age_us = now_us - each->since_us;
        if (phase == TD_PASSING && age_us > all->transfer_timeout_us) {
            forget(each);
        } else if (phase == TD_IDLE && to_close > 0 && age_us > CLOSABLE_IDLE_US) {
            to_close--;
            shutdown(each->socket, SHUT_RDWR);
        } else if ((phase == TD_RECEIVING || phase == TD_SENDING) &&
                   (age_us > all->transfer_timeout_us || (is_tight && has_stalled(each, phase, now_us)))) {
            shutdown(each->socket, SHUT_RDWR);
        } else if ((phase == TD_RECEIVING || phase == TD_WORKING) && polled < all->limit) {
            all->polls[polled] = (struct pollfd){each->socket, POLLRDHUP};
            all->polled[polled++] = each;
        }
    }
    return polled;
}

static void sweep(void *context)
{
    td_connections *all = context;
    pthread_mutex_lock(&all->lock);
    const size_t count = close_overdue(all);
    const bool any_gone = count > 0 && poll(all->polls, count, 0) > 0;
    for (size_t i = 0; any_gone && i < count; i++) {
        td_job *job = all->polled[i]->job;
        if (all->polls[i].revents && job)
            td_queue_cancel(all->queue, job);
        else if (all->polls[i].revents) /* wakes libmicrohttpd, which misses a close that comes with data */
            shutdown(all->polls[i].fd, SHUT_RD);
    }
    pthread_mutex_unlock(&all->lock);
}

td_code td_connections_create(td_queue *queue, size_t limit, const td_options *options,
                              td_connections **connections, td_error *error)
{
    td_connections *all = *connections = malloc(sizeof *all);
    if (!all)
        return td_fail_memory(error);
    *all = (td_connections){queue,
                            limit,
                            &options->trusted_peers,
                            (int64_t)options->transfer_timeout_s * TD_US_PER_S,
                            (int64_t)options->stall_timeout_ms * TD_US_PER_MS,
                            {sweep, all, SWEEP_US},
                            PTHREAD_MUTEX_INITIALIZER,
                            .polls = calloc(limit, sizeof *all->polls),
                            .polled = calloc(limit, sizeof(td_connection *)),
                            .swept_us = td_now_us()};
    TAILQ_INIT(&all->list);
    const td_code code =
        all->polls && all->polled ? td_ticker_start(&all->ticker, error) : td_fail_memory(error);
    if (code != TD_OK) {
        td_connections_free(all);
        *connections = NULL;
    }
    return code;
}

void td_connections_free(td_connections *connections)
{
    if (!connections || !td_ticker_stop(&connections->ticker))
        return;
    for (td_connection *each = TAILQ_FIRST(&connections->list), *next = NULL; each; each = next) {
        next = TAILQ_NEXT(each, link);
        free(each);
    }
    free(connections->polls);
    free(connections->polled);
    free(connections);
}

size_t td_connections_count(const td_connections *connections)
{
    return connections->count;
}

bool td_connections_full(const td_connections *connections)
{
    return connections->count >= connections->limit;
}

td_connection *td_connection_add(td_connections *connections, int socket, const struct sockaddr *peer)
{
    td_connection *connection = malloc(sizeof *connection);
    if (!connection)
        return NULL;
    *connection = (td_connection){connections, socket, .since_us = td_connections_now_us(connections)};
    const void *address = &((const struct sockaddr_in *)peer)->sin_addr;
    if (peer->sa_family == AF_INET6)
        address = &((const struct sockaddr_in6 *)peer)->sin6_addr;
    inet_ntop(peer->sa_family, address, connection->peer, sizeof connection->peer);
    connection->is_trusted = td_networks_contain(connections->trusted, peer->sa_family, address);
    pthread_mutex_lock(&connections->lock);
    TAILQ_INSERT_TAIL(&connections->list, connection, link);
    connections->count++;
    pthread_mutex_unlock(&connections->lock);
    return connection;
}

void td_connection_remove(td_connection *connection)
{
    if (!connection)
        return;
    td_connections *all = connection->all;
    pthread_mutex_lock(&all->lock);
    forget(connection);
    pthread_mutex_unlock(&all->lock);
}

const char *td_connection_peer(const td_connection *connection)
{
    return connection->peer;
}

bool td_connection_is_trusted(const td_connection *connection)
{
    return connection->is_trusted;
}

static uint64_t peer_bit(const td_connection *connection)
{
    return UINT64_C(1) << XXH3_64bits(connection->peer, strlen(connection->peer)) % 64;
}

void td_connection_note_proxy(const td_connection *connection)
{
    connection->all->proxies |= peer_bit(connection);
}

bool td_connection_is_from_proxy(const td_connection *connection)
{
    return connection->all->proxies & peer_bit(connection);
}

void td_connection_pass(td_connection *connection)
{
    td_connections *all = connection->all;
    pthread_mutex_lock(&all->lock);
    td_connection_enter(connection, TD_PASSING);
    TAILQ_REMOVE(&all->list, connection, link);
    TAILQ_INSERT_TAIL(&all->list, connection, link); /* where the search for it starts */
    pthread_mutex_unlock(&all->lock);
}

td_connection *td_connection_claim(td_connections *connections, int socket)
{
    pthread_mutex_lock(&connections->lock);
    td_connection *each = TAILQ_LAST(&connections->list, connection_list);
    while (each && (each->phase != TD_PASSING || each->socket != socket))
        each = TAILQ_PREV(each, connection_list, link);
    if (each)
        td_connection_enter(each, TD_IDLE);
    pthread_mutex_unlock(&connections->lock);
    return each;
}

void td_connection_enter(td_connection *connection, td_phase phase)
{
    if (connection->job) {
        pthread_mutex_lock(&connection->all->lock);
        connection->job = NULL;
        pthread_mutex_unlock(&connection->all->lock);
    }
    td_connection_hold(connection, 0);
    /* The time is set first, or a sweep might see the new phase with the old time. */
    connection->since_us = td_connections_now_us(connection->all);
    connection->phase = phase;
}

void td_connection_hold(td_connection *connection, size_t bytes)
{
    atomic_store_explicit(&connection->held, bytes, memory_order_relaxed);
}

bool td_connection_has_stalled(td_connection *connection, size_t bytes, int64_t since_us)
{
    td_connection_hold(connection, bytes);
    connection->since_us = since_us;
    return td_queue_is_over_half_full(connection->all->queue) &&
           has_stalled(connection, TD_MULTIPLEXING, td_connections_now_us(connection->all));
}

void td_connection_await(td_connection *connection, td_job *job)
{
    connection->job = job;
}
