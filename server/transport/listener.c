#include "server/transport/listener.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    RETRY_MS = 2,    /* how soon to look again, while there is no room for another connection */
    EXPIRY_MS = 200, /* how often to look for clients that have been silent for too long */
    MAX_EVENTS = 64,
};

/* A connection whose protocol is not yet known. */
typedef struct newcomer {
    td_arrival arrival;
    int64_t since_us;
    TAILQ_ENTRY(newcomer) link;
} newcomer;

struct td_listener {
    const td_options *options;
    int epoll, stop_event, sockets[TD_MAX_ADDRESSES];
    size_t socket_count;
    td_connections *connections;
    td_arrival_handler *handler;
    void *context;
    pthread_t thread;
    bool runs;
    TAILQ_HEAD(, newcomer) newcomers; /* the oldest first */
};

/* `tag` is a newcomer, the listener for any listening socket, or NULL for the signal to stop. */
static bool watch(const td_listener *self, int descriptor, void *tag)
{
    /* Edge-triggered, since neither a backlog that has no room nor bytes that were only peeked at go away. */
    struct epoll_event event = {EPOLLIN | EPOLLRDHUP | EPOLLET, {tag}};
    return epoll_ctl(self->epoll, EPOLL_CTL_ADD, descriptor, &event) == 0;
}

void td_arrival_close(const td_arrival *arrival)
{
    td_connection_remove(arrival->connection);
    close(arrival->socket);
}

/* Sets the arrival's protocol, if it can yet be told. Returns false if the client has gone. */
static bool peek(const td_listener *self, td_arrival *arrival)
{
    uint8_t bytes[TD_MAX_GREETING];
    const bool is_tls = self->options->tls_cert;
    const ssize_t size = recv(arrival->socket, bytes, is_tls ? sizeof bytes : 16, MSG_PEEK);
    if (size > 0)
        arrival->protocol = td_greeting_protocol(bytes, (size_t)size, is_tls);
    return size > 0 || (size < 0 && errno == EAGAIN);
}

/* Hands a newcomer over if its protocol is known, and otherwise closes it. */
static void dismiss(td_listener *self, newcomer *one)
{
    epoll_ctl(self->epoll, EPOLL_CTL_DEL, one->arrival.socket, NULL);
    if (one->arrival.protocol == TD_UNDECIDED)
        td_arrival_close(&one->arrival);
    else
        self->handler(self->context, &one->arrival);
    TAILQ_REMOVE(&self->newcomers, one, link);
    free(one);
}

static bool wait_for_greeting(td_listener *self, const td_arrival *arrival)
{
    newcomer *one = malloc(sizeof *one);
    if (!one || !watch(self, arrival->socket, one)) {
        free(one);
        return false;
    }
    *one = (newcomer){*arrival, td_connections_now_us(self->connections)};
    TAILQ_INSERT_TAIL(&self->newcomers, one, link);
    return true;
}

static void welcome(td_listener *self, td_arrival *arrival)
{
    arrival->connection = td_connection_add(self->connections, arrival->socket, &arrival->peer.any);
    const bool is_there = arrival->connection && peek(self, arrival);
    if (is_there && arrival->protocol != TD_UNDECIDED)
        self->handler(self->context, arrival);
    else if (!is_there || !wait_for_greeting(self, arrival))
        td_arrival_close(arrival);
}

/* Accepts from each address in turn. Returns true if clients may be left waiting, for want of places, of
 * descriptors or of time. */
static bool accept_some(td_listener *self)
{
    for (int round = 0; round < MAX_EVENTS; round++) {
        size_t empty = 0, failed = 0;
        for (size_t i = 0; i < self->socket_count; i++) {
            if (td_connections_full(self->connections))
                return true;
            td_arrival arrival = {.peer.size = sizeof arrival.peer.v6};
            arrival.socket = accept4(self->sockets[i], &arrival.peer.any, &arrival.peer.size,
                                     SOCK_NONBLOCK | SOCK_CLOEXEC);
            if (arrival.socket >= 0)
                welcome(self, &arrival);
            else
                ++*(errno == EAGAIN ? &empty : &failed);
        }
        if (empty + failed == self->socket_count)
            return failed > 0;
    }
    return true;
}

static void close_older_than(td_listener *self, int64_t oldest_us)
{
    for (newcomer *one = TAILQ_FIRST(&self->newcomers), *next = NULL; one && one->since_us < oldest_us;
         one = next) {
        next = TAILQ_NEXT(one, link);
        dismiss(self, one);
    }
}

static void *run(void *argument)
{
    td_listener *self = argument;
    const int64_t idle_us = (int64_t)self->options->idle_timeout_s * TD_US_PER_S;
    for (bool any_waiting = false;;) {
        struct epoll_event events[MAX_EVENTS];
        const int timeout_ms = any_waiting ? RETRY_MS : TAILQ_EMPTY(&self->newcomers) ? -1 : EXPIRY_MS;
        const int count = epoll_wait(self->epoll, events, MAX_EVENTS, timeout_ms);
        for (int i = 0; i < count; i++) {
            newcomer *one = events[i].data.ptr;
            if (!one)
                return NULL;
            if (events[i].data.ptr == self)
                any_waiting = true;
            else if (!peek(self, &one->arrival) || one->arrival.protocol != TD_UNDECIDED ||
                     events[i].events != EPOLLIN)
                dismiss(self, one);
        }
        any_waiting = any_waiting && accept_some(self);
        close_older_than(self, td_connections_now_us(self->connections) - idle_us);
    }
}

td_code td_listener_open(const td_options *options, td_address *addresses, td_listener **listener,
                         int *last_socket, td_error *error)
{
    td_listener *self = *listener = malloc(sizeof *self);
    if (!self)
        return td_fail_memory(error);
    *self = (td_listener){options, epoll_create1(EPOLL_CLOEXEC), eventfd(0, EFD_CLOEXEC)};
    TAILQ_INIT(&self->newcomers);
    bool watched = watch(self, self->stop_event, NULL);
    for (size_t i = 0; watched && options->listen[i]; i++) {
        TD_TRY(td_address_listen(&addresses[i], last_socket, error));
        self->sockets[self->socket_count++] = *last_socket;
        watched = watch(self, *last_socket, self);
    }
    return watched ? TD_OK : td_fail(error, TD_RESOURCE_EXHAUSTED, "cannot wait for connections: %m");
}

td_code td_listener_start(td_listener *listener, td_connections *connections, td_arrival_handler *handler,
                          void *context, td_error *error)
{
    listener->connections = connections;
    listener->handler = handler;
    listener->context = context;
    const int failure = pthread_create(&listener->thread, NULL, run, listener);
    listener->runs = !failure;
    return failure ? td_fail(error, TD_RESOURCE_EXHAUSTED, "cannot start a thread: %s", strerror(failure))
                   : TD_OK;
}

void td_listener_close(td_listener *listener)
{
    if (!listener)
        return;
    if (listener->runs) {
        eventfd_write(listener->stop_event, 1);
        pthread_join(listener->thread, NULL);
    }
    close_older_than(listener, TD_NEVER);
    for (size_t i = 0; i < listener->socket_count; i++)
        close(listener->sockets[i]);
    close(listener->stop_event);
    close(listener->epoll);
    free(listener);
}
