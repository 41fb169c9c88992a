#include "server/http.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/exchange.h"

enum {
    CONNECTION_MEMORY =
        128 << 10,          /* less slows large bodies; more slows small ones, as it is cleared for each */
    GRACE_US = TD_US_PER_S, /* for bodies and replies in transit at shutdown, which may never finish */
    POLL_US = 2000,
};

struct td_http {
    const td_service *service;
    struct MHD_Daemon *daemon;
    atomic_bool draining;
    atomic_int open;     /* requests that began before draining, until their response has gone */
    atomic_int accepted; /* requests that reached the queue, likewise */
};

typedef struct {
    td_exchange exchange;
    td_http *http;
    bool accepted;
} request;

static request *request_of(td_job *job)
{
    return (request *)((char *)job - offsetof(request, exchange.call.job));
}

static void suspend(td_job *job)
{
    request *self = request_of(job);
    self->accepted = true;
    self->http->accepted++;
    MHD_suspend_connection(self->exchange.connection);
}

static void resume(td_job *job)
{
    MHD_resume_connection(request_of(job)->exchange.connection);
}

static enum MHD_Result begin(td_http *http, struct MHD_Connection *connection, const char *path,
                             const char *verb, void **state)
{
    request *self = calloc(1, sizeof *self);
    if (!self)
        return MHD_NO;
    *state = self;
    self->http = http;
    self->exchange.call.job.on_queued = suspend;
    self->exchange.call.job.on_done = resume;
    const bool ready = !http->draining && td_queue_ready(http->service->queue);
    http->open += ready;
    if (td_exchange_begin(&self->exchange, http->service, connection, verb, path, ready))
        return MHD_YES;
    return td_exchange_respond(&self->exchange);
}

/* Called for the headers, for each part of the body, at its end, and again on being resumed. */
static enum MHD_Result advance(void *http, struct MHD_Connection *connection, const char *path,
                               const char *verb, const char *version, const char *bytes, size_t *size,
                               void **state)
{
    (void)version;
    request *self = *state;
    if (!self)
        return begin(http, connection, path, verb, state);
    td_exchange *exchange = &self->exchange;
    if (*size > 0) {
        const bool go_on = td_exchange_receive(exchange, bytes, *size);
        *size = 0;
        return go_on ? MHD_YES : MHD_NO;
    }
    if (!self->accepted && td_exchange_prepare(exchange) &&
        td_queue_submit(self->http->service->queue, &exchange->call.job) == TD_OK)
        return MHD_YES;
    return td_exchange_respond(exchange);
}

static void end(void *unused, struct MHD_Connection *connection, void **state,
                enum MHD_RequestTerminationCode reason)
{
    (void)unused, (void)connection, (void)reason;
    request *self = *state;
    if (!self)
        return;
    self->http->open -= self->exchange.call.ready;
    self->http->accepted -= self->accepted;
    td_call_release(&self->exchange.call);
    free(self);
    *state = NULL;
}

/* A decoded NUL would cut the path short, and so name something else. */
static size_t unescape(void *unused, struct MHD_Connection *connection, char *text)
{
    (void)unused, (void)connection;
    return strstr(text, "%00") ? strlen(text) : MHD_http_unescape(text);
}

td_code td_http_start(const td_service *service, td_address *address, td_http **http, td_error *error)
{
    int listener = -1;
    TD_TRY(td_address_listen(address, &listener, error));
    td_http *made = calloc(1, sizeof *made);
    if (!made) {
        close(listener);
        return td_fail_memory(error);
    }
    made->service = service;
    const td_options *options = service->options;
    struct MHD_OptionItem settings[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener},
        {MHD_OPTION_THREAD_POOL_SIZE, options->http_threads},
        {MHD_OPTION_CONNECTION_LIMIT, options->max_connections},
        {MHD_OPTION_CONNECTION_TIMEOUT, options->idle_timeout_s},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)end},
        {MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)unescape},
        {MHD_OPTION_END},
    };
    made->daemon = MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
                                    advance, made, MHD_OPTION_ARRAY, settings, MHD_OPTION_END);
    if (!made->daemon) {
        free(made);
        return td_fail(error, TD_INTERNAL, "cannot start the HTTP threads: %m");
    }
    *http = made;
    return TD_OK;
}

static void wait_for_none(const atomic_int *count, int64_t deadline_us)
{
    while (*count > 0 && td_now_us() < deadline_us)
        usleep(POLL_US);
}

void td_http_refuse_events(td_http *http)
{
    http->draining = true;
    td_queue_hurry(http->service->queue);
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
    free(http);
}
