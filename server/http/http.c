#include "server/http/http.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "server/http/response.h"
#include "server/telemetry/log.h"

#define TLS_VERSIONS "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

enum {
    GRACE_US = TD_US_PER_S, /* how long a shutdown waits for bodies and replies that are in transit */
    POLL_US = 2000,         /* how often a shutdown looks to see if they have finished */
    TINY_BYTES = 64 << 10,  /* the largest event for which adapt_thread_policy chooses SCHED_BATCH */
    BUSY_BATCH = 4,         /* the events in a batch from which it does so */
    SPARE_DESCRIPTORS = 32, /* file descriptors kept back for reloads and GPU drivers */
    THREAD_DESCRIPTORS = 2, /* each HTTP thread has an epoll descriptor, and one by which it is woken */
};

struct td_http {
    td_service service;
    const td_security *security;
    struct MHD_Daemon *daemon;
    atomic_bool draining;
    atomic_int open;     /* requests that began before draining, until their response has gone */
    atomic_int accepted; /* requests that were queued, until their response has gone */
};

/* An exchange, with the connection that it belongs to. libmicrohttpd keeps one for each request. */
typedef struct {
    td_exchange exchange;
    td_http *http;
    struct MHD_Connection *connection;
    td_connection *monitored;
    bool accepted;
} open_exchange;

static open_exchange *exchange_of(td_job *job)
{
    return (open_exchange *)((char *)job - offsetof(open_exchange, exchange.call.job));
}

static void suspend(td_job *job)
{
    open_exchange *self = exchange_of(job);
    self->accepted = true;
    self->http->accepted++;
    td_connection_await(self->monitored, job);
    MHD_suspend_connection(self->connection);
}

static void resume(td_job *job)
{
    MHD_resume_connection(exchange_of(job)->connection);
}

/* While tiny events come in batches, this HTTP thread takes Linux's SCHED_BATCH policy. It then waits for a
 * busy core instead of interrupting it on each wake-up, and handles several events for one switch. A lone or
 * large event restores the usual policy. A policy that an operator has set is left alone. */
static void adapt_thread_policy(const td_job *job)
{
    static _Thread_local bool is_batch_policy;
    const bool wants_batch_policy =
        job->bytes <= TINY_BYTES && job->batch_size >= (is_batch_policy ? 2 : BUSY_BATCH);
    if (wants_batch_policy != is_batch_policy && (is_batch_policy || sched_getscheduler(0) == SCHED_OTHER) &&
        sched_setscheduler(0, wants_batch_policy ? SCHED_BATCH : SCHED_OTHER, &(struct sched_param){0}) == 0)
        is_batch_policy = wants_batch_policy;
}

/* At the limit of connections, each one closes after its response, so that clients waiting to connect get a
 * turn. */
static enum MHD_Result respond(open_exchange *self)
{
    td_connection_enter(self->monitored, TD_SENDING);
    const enum MHD_Result result =
        td_respond(&self->exchange, self->connection, td_connections_full(self->http->service.connections));
    td_connection_hold(self->monitored, self->exchange.call.reserved);
    return result;
}

static enum MHD_Result add_header(void *headers, enum MHD_ValueKind kind, const char *name, const char *value)
{
    (void)kind;
    td_headers_add(headers, name, value);
    return MHD_YES;
}

static enum MHD_Result begin(td_http *http, struct MHD_Connection *connection, const char *path,
                             const char *verb, void **state)
{
    td_connection *monitored =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    open_exchange *self = monitored ? calloc(1, sizeof *self) : NULL;
    if (!self)
        return MHD_NO;
    *state = self;
    self->http = http;
    self->connection = connection;
    self->monitored = monitored;
    td_connection_enter(monitored, TD_RECEIVING);
    td_exchange *exchange = &self->exchange;
    exchange->call.job.on_queued = suspend;
    exchange->call.job.on_done = resume;
    exchange->headers = (td_headers){verb, path, td_connection_peer(monitored)};
    MHD_get_connection_values(connection, MHD_HEADER_KIND, add_header, &exchange->headers);
    const bool ready = !http->draining && td_queue_ready(http->service.queue);
    http->open += ready;
    if (!td_exchange_begin(exchange, &http->service, ready))
        return respond(self);
    td_connection_hold(monitored, exchange->call.reserved);
    return MHD_YES;
}

/* libmicrohttpd calls this for the headers, for each part of the body, at the body's end, and again when a
 * suspended connection is resumed. */
static enum MHD_Result advance(void *http, struct MHD_Connection *connection, const char *path,
                               const char *verb, const char *version, const char *bytes, size_t *size,
                               void **state)
{
    (void)version;
    open_exchange *self = *state;
    if (!self)
        return begin(http, connection, path, verb, state);
    td_exchange *exchange = &self->exchange;
    if (*size > 0) {
        const bool go_on = td_exchange_receive(exchange, bytes, *size);
        td_connection_hold(self->monitored, exchange->call.reserved);
        *size = 0;
        return go_on ? MHD_YES : MHD_NO;
    }
    if (self->accepted) {
        adapt_thread_policy(&exchange->call.job);
        return respond(self);
    }
    td_connection_enter(self->monitored, TD_WORKING);
    const bool queued = td_exchange_prepare(exchange) &&
                        td_repository_submit(self->http->service.repository, &exchange->call.job);
    return queued ? MHD_YES : respond(self);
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
    self->http->open -= self->exchange.call.ready;
    self->http->accepted -= self->accepted;
    free(self);
    *state = NULL;
}

/* Leaves a path with %00 undecoded, since a NUL would cut it short and make it name something else. */
static size_t unescape(void *unused, struct MHD_Connection *connection, char *text)
{
    (void)unused, (void)connection;
    return strstr(text, "%00") ? strlen(text) : MHD_http_unescape(text);
}

static void note_connection(void *context, struct MHD_Connection *connection, void **monitored,
                            enum MHD_ConnectionNotificationCode change)
{
    if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
        td_connection_remove(*monitored);
        return;
    }
    const td_http *http = context;
    const td_certificate *certificate = http->security->certificate; /* a reload may have renewed it */
    if (certificate)
        td_certificate_present(
            certificate,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session);
    const int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *monitored = td_connection_add(
        http->service.connections, socket,
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr);
}

/* Lowers the limit on connections to fit the limit on open files. Without descriptors, libmicrohttpd spins
 * and a reload fails. The listener took the lowest free descriptor, so its number counts those in use. */
static td_code limit_connections(const td_options *options, int listener, int *limit, td_error *error)
{
    struct rlimit files = {RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    const int64_t needed = listener + SPARE_DESCRIPTORS + THREAD_DESCRIPTORS * options->http_threads;
    const int64_t room = (int64_t)TD_MIN(files.rlim_cur, INT32_MAX) - needed;
    if (room < options->http_threads)
        return td_fail(error, TD_RESOURCE_EXHAUSTED,
                       "the limit on open files (ulimit -n) leaves no room for connections");
    *limit = (int)TD_MIN(room, options->max_connections);
    if (*limit < options->max_connections)
        td_log("the limit on open files (ulimit -n) lowers max_connections to %d", *limit);
    return TD_OK;
}

static void open_nvml(td_service *service)
{
    td_queue_state state;
    td_queue_observe(service->queue, &state);
    const char *ids[TD_MAX_DEVICES];
    bool any_gpu = false;
    for (size_t i = 0; i < state.device_count; i++) {
        ids[i] = state.devices[i].device->pci_bus_id;
        any_gpu = any_gpu || *ids[i];
    }
    td_error error;
    if (any_gpu && td_nvml_open(ids, state.device_count, &service->nvml, &error) != TD_OK)
        td_log("/metrics has no figures from NVML: %s", error.message);
}

/* Takes the listener over, unless it fails before trying to start the threads. */
static td_code start(td_http *http, int *listener, td_error *error)
{
    td_service *service = &http->service;
    const td_options *options = service->options;
    int limit = 0;
    TD_TRY(limit_connections(options, *listener, &limit, error));
    TD_TRY(td_connections_create(service->queue, (size_t)limit, options, &service->connections, error));
    TD_TRY(td_metrics_create(&service->metrics, error));
    open_nvml(service);
    const td_certificate *certificate = http->security->certificate;
    struct MHD_OptionItem settings[] = {
        {MHD_OPTION_LISTEN_SOCKET, *listener},
        {MHD_OPTION_THREAD_POOL_SIZE, options->http_threads},
        {MHD_OPTION_CONNECTION_LIMIT, limit},
        {MHD_OPTION_CONNECTION_TIMEOUT, options->idle_timeout_s},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, (intptr_t)options->connection_kib << 10},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)end},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)note_connection, http},
        {MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)unescape},
        {certificate ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0,
         certificate ? certificate->chain : NULL},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, certificate ? certificate->key : NULL},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_VERSIONS},
        {MHD_OPTION_END},
    };
    *listener = -1;
    const unsigned flags =
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | (certificate ? MHD_USE_TLS : 0);
    http->daemon =
        MHD_start_daemon(flags, 0, NULL, NULL, advance, http, MHD_OPTION_ARRAY, settings, MHD_OPTION_END);
    return http->daemon ? TD_OK : td_fail(error, TD_INTERNAL, "cannot start the HTTP threads: %m");
}

static void free_http(td_http *http)
{
    td_connections_free(http->service.connections);
    td_metrics_free(http->service.metrics);
    td_nvml_close(http->service.nvml);
    free(http);
}

td_code td_http_start(const td_service *service, const td_security *security, td_address *address,
                      td_http **http, td_error *error)
{
    td_http *made = calloc(1, sizeof *made);
    if (!made)
        return td_fail_memory(error);
    made->service = *service;
    made->security = security;
    made->service.tokens = security->tokens;
    int listener = -1;
    td_code code = td_address_listen(address, &listener, error);
    if (code == TD_OK) {
        code = start(made, &listener, error);
        if (listener >= 0)
            close(listener);
    }
    if (code == TD_OK)
        *http = made;
    else
        free_http(made);
    return code;
}

static void wait_for_none(const atomic_int *count, int64_t deadline_us)
{
    while (*count > 0 && td_now_us() < deadline_us)
        usleep(POLL_US);
}

void td_http_refuse_events(td_http *http)
{
    http->draining = true;
    td_queue_hurry(http->service.queue);
}

int td_http_drain(td_http *http, int timeout_s)
{
    const int64_t now_us = td_now_us(), timeout_us = (int64_t)timeout_s * TD_US_PER_S;
    wait_for_none(&http->open, now_us + TD_MIN(GRACE_US, timeout_us));
    wait_for_none(&http->accepted, now_us + timeout_us);
    return http->accepted;
}

void td_http_stop(td_http *http)
{
    wait_for_none(&http->accepted, td_now_us() + GRACE_US);
    MHD_stop_daemon(http->daemon);
    free_http(http);
}
