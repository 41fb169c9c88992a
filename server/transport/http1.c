#include "server/transport/http1.h"

#include <stdlib.h>

#include "server/transport/http1_response.h"
#include "server/transport/thread_policy.h"

struct td_http1 {
    const td_service *service;
    const td_security *security;
    struct MHD_Daemon *daemon;
};

/* An exchange, with the connection that it belongs to. libmicrohttpd keeps one for each request. */
typedef struct {
    td_exchange exchange;
    const td_service *service;
    struct MHD_Connection *connection;
    td_connection *monitored;
} open_exchange;

static open_exchange *exchange_of(td_job *job)
{
    return (open_exchange *)((char *)job - offsetof(open_exchange, exchange.call.job));
}

static void suspend(td_job *job)
{
    open_exchange *self = exchange_of(job);
    td_connection_await(self->monitored, job);
    MHD_suspend_connection(self->connection);
}

static void resume(td_job *job)
{
    MHD_resume_connection(exchange_of(job)->connection);
}

/* At the limit of connections, each one closes after its response, so that clients waiting to connect get a
 * turn. */
static enum MHD_Result respond(open_exchange *self)
{
    td_connection_enter(self->monitored, TD_SENDING);
    const enum MHD_Result result =
        td_http1_respond(&self->exchange, self->connection, td_connections_full(self->service->connections));
    td_connection_hold(self->monitored, self->exchange.call.reserved);
    return result;
}

static enum MHD_Result add_header(void *headers, enum MHD_ValueKind kind, const char *name, const char *value)
{
    (void)kind;
    td_headers_add(headers, name, value);
    return MHD_YES;
}

static enum MHD_Result begin(const td_service *service, struct MHD_Connection *connection, const char *path,
                             const char *verb, void **state)
{
    td_connection *monitored =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    open_exchange *self = monitored ? calloc(1, sizeof *self) : NULL;
    if (!self)
        return MHD_NO;
    *state = self;
    self->service = service;
    self->connection = connection;
    self->monitored = monitored;
    td_connection_enter(monitored, TD_RECEIVING);
    td_exchange *exchange = &self->exchange;
    exchange->call.job.on_queued = suspend;
    exchange->call.job.on_done = resume;
    exchange->headers =
        (td_headers){verb, path, td_connection_peer(monitored), td_connection_is_trusted(monitored)};
    exchange->can_lend = TD_HTTP1_SENDS_PIECES;
    MHD_get_connection_values(connection, MHD_HEADER_KIND, add_header, &exchange->headers);
    if (!td_exchange_begin(exchange, service, !service->traffic->draining))
        return respond(self);
    td_connection_hold(monitored, exchange->call.reserved);
    return MHD_YES;
}

/* libmicrohttpd calls this for the headers, for each part of the body, at the body's end, and again when a
 * suspended connection is resumed. */
static enum MHD_Result advance(void *http1, struct MHD_Connection *connection, const char *path,
                               const char *verb, const char *version, const char *bytes, size_t *size,
                               void **state)
{
    (void)version;
    open_exchange *self = *state;
    if (!self)
        return begin(((td_http1 *)http1)->service, connection, path, verb, state);
    td_exchange *exchange = &self->exchange;
    if (*size > 0) {
        const bool go_on = td_exchange_receive(exchange, bytes, *size);
        td_connection_hold(self->monitored, exchange->call.reserved);
        *size = 0;
        return go_on ? MHD_YES : MHD_NO;
    }
    if (exchange->is_accepted) {
        td_adapt_thread_policy(&exchange->call.job);
        return respond(self);
    }
    td_connection_enter(self->monitored, TD_WORKING);
    return td_exchange_submit(exchange) ? MHD_YES : respond(self);
}

static void end(void *unused, struct MHD_Connection *connection, void **state,
                enum MHD_RequestTerminationCode reason)
{
    (void)unused, (void)connection, (void)reason;
    open_exchange *self = *state;
    if (!self)
        return;
    td_connection_enter(self->monitored, TD_IDLE);
    td_exchange_end(&self->exchange);
    free(self);
    *state = NULL;
}

static size_t unescape(void *unused, struct MHD_Connection *connection, char *text)
{
    (void)unused, (void)connection;
    return td_path_decode(text);
}

static void note_connection(void *context, struct MHD_Connection *connection, void **monitored,
                            enum MHD_ConnectionNotificationCode change)
{
    if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
        td_connection_remove(*monitored);
        return;
    }
    const td_http1 *http1 = context;
    const td_certificate *certificate = http1->security->certificate; /* a reload may have renewed it */
    if (certificate)
        td_certificate_present(
            certificate,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session);
    *monitored = td_connection_claim(
        http1->service->connections,
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
}

td_code td_http1_start(const td_service *service, const td_security *security, int limit, td_http1 **http1,
                       td_error *error)
{
    td_http1 *self = *http1 = malloc(sizeof *self);
    if (!self)
        return td_fail_memory(error);
    *self = (td_http1){service, security};
    const td_options *options = service->options;
    const td_certificate *certificate = security->certificate;
    struct MHD_OptionItem settings[] = {
        {MHD_OPTION_THREAD_POOL_SIZE, options->http_threads},
        /* Each thread gets a share of this, and must never be what turns a connection away. */
        {MHD_OPTION_CONNECTION_LIMIT, (intptr_t)limit * options->http_threads},
        {MHD_OPTION_CONNECTION_TIMEOUT, options->idle_timeout_s},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, (intptr_t)options->connection_kib << 10},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)end},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)note_connection, self},
        {MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)unescape},
        {certificate ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0,
         certificate ? certificate->chain : NULL},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, certificate ? certificate->key : NULL},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TD_TLS_VERSIONS},
        {MHD_OPTION_END},
    };
    const unsigned flags = MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_NO_LISTEN_SOCKET |
                           MHD_ALLOW_SUSPEND_RESUME | (certificate ? MHD_USE_TLS : 0);
    self->daemon =
        MHD_start_daemon(flags, 0, NULL, NULL, advance, self, MHD_OPTION_ARRAY, settings, MHD_OPTION_END);
    return self->daemon ? TD_OK : td_fail(error, TD_INTERNAL, "cannot start the HTTP threads: %m");
}

void td_http1_adopt(td_http1 *http1, const td_arrival *arrival)
{
    td_connection_pass(arrival->connection);
    if (!MHD_add_connection(http1->daemon, arrival->socket, &arrival->peer.any, arrival->peer.size))
        td_connection_remove(td_connection_claim(http1->service->connections, arrival->socket));
}

void td_http1_stop(td_http1 *http1)
{
    if (http1 && http1->daemon)
        MHD_stop_daemon(http1->daemon);
    free(http1);
}
