#include "client/library/loop.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "client/library/dispatch.h"
#include "common/thread.h"
#include "proto/clock.h"

enum {
    DEFAULT_MAX_IN_FLIGHT = 256,
    MAX_SPARE_BYTES = 256 << 20, /* of buffers that ended calls keep for reuse */
};

struct td_loop_thread {
    pthread_t id;
    td_dispatcher dispatcher; /* only this thread touches it */
    td_loop_thread *next_abandoned;

    /* Guarded by the loop's `lock`. */
    td_calls inbox;   /* new calls, which the thread has yet to take */
    td_calls results; /* ended calls, which wait for td_loop_collect */
    td_calls spare;   /* calls to be reused */
    LIST_HEAD(, td_call) submitted;
    size_t spare_bytes;
    int in_flight;
    bool has_cancellations, stopping;
};

/* A child of fork never frees its parent's td_loop_thread, since that would end the parent's TLS sessions.
 * They are listed here so that leak checkers can reach them. Their pages are shared with the parent, and cost
 * nothing. */
static td_loop_thread *abandoned;
static _Thread_local bool is_loop_thread;

static size_t buffer_bytes(const td_call *call)
{
    return call->request.capacity + call->response.capacity;
}

/* Keeps an ended call for reuse. The caller holds `lock`. */
static void retire(td_loop_thread *thread, td_call *call)
{
    if (thread->spare_bytes > 0 && thread->spare_bytes + buffer_bytes(call) > MAX_SPARE_BYTES) {
        td_buffer_free(&call->request);
        td_buffer_free(&call->response);
    }
    thread->spare_bytes += buffer_bytes(call);
    TAILQ_INSERT_HEAD(&thread->spare, call, link);
}

/* The caller holds `lock`. */
static void hand_over(td_loop_thread *thread, td_call *call, td_call_end *end)
{
    *end = (td_call_end){call->ticket, call->spec.result, call->error};
    LIST_REMOVE(call, by_ticket);
    thread->in_flight--;
    retire(thread, call);
}

static void deliver(td_loop *loop, td_loop_thread *thread, td_call *call)
{
    if (!call->ticket) {
        sem_post(&call->ended);
        return;
    }
    void (*on_end)(const td_call_end *) = call->spec.on_end;
    td_call_end end;
    pthread_mutex_lock(&loop->lock);
    if (on_end) {
        hand_over(thread, call, &end);
    } else {
        if (TAILQ_EMPTY(&thread->results))
            eventfd_write(loop->results_ready, 1);
        TAILQ_INSERT_TAIL(&thread->results, call, link);
    }
    pthread_mutex_unlock(&loop->lock);
    if (on_end)
        on_end(&end);
}

static void free_calls(td_calls *calls, bool with_results)
{
    for (td_call *call = TAILQ_FIRST(calls), *next = NULL; call; call = next) {
        next = TAILQ_NEXT(call, link);
        if (with_results)
            call->spec.release(call->spec.result);
        curl_easy_cleanup(call->curl);
        curl_slist_free_all(call->headers);
        td_buffer_free(&call->request);
        td_buffer_free(&call->response);
        sem_destroy(&call->ended);
        free(call);
    }
}

/* The caller holds both locks, and must block SIGPIPE, because ending a TLS session writes to its socket. */
static void free_thread(td_loop *loop)
{
    td_loop_thread *thread = loop->thread;
    td_transport_close(&thread->dispatcher.transport);
    free_calls(&thread->results, true);
    free_calls(&thread->spare, false);
    free(thread);
    loop->thread = NULL;
}

static void *run_thread(void *argument)
{
    td_loop *loop = argument;
    td_loop_thread *thread = loop->thread;
    td_dispatcher *dispatcher = &thread->dispatcher;
    is_loop_thread = true;
    pthread_setname_np(pthread_self(), "libtrackd");
    bool stopping = false;
    for (int64_t due_us = TD_NEVER; !stopping;) {
        td_transport_wait(&dispatcher->transport, due_us);

        pthread_mutex_lock(&loop->working);
        pthread_mutex_lock(&loop->lock);
        TAILQ_CONCAT(&dispatcher->waiting, &thread->inbox, link);
        const bool has_cancellations = thread->has_cancellations;
        thread->has_cancellations = false;
        stopping = thread->stopping;
        pthread_mutex_unlock(&loop->lock);
        if (has_cancellations || stopping)
            td_dispatch_cancel(dispatcher, stopping);
        due_us = td_dispatch(dispatcher);
        pthread_mutex_unlock(&loop->working);

        for (td_call *call = NULL; (call = TAILQ_FIRST(&dispatcher->ended));) {
            TAILQ_REMOVE(&dispatcher->ended, call, link);
            deliver(loop, thread, call);
        }
    }
    td_loop_lock(loop);
    free_thread(loop);
    td_loop_unlock(loop);
    return NULL;
}

static td_code start_thread(td_loop *loop, td_error *error)
{
    const int failure = td_start_thread(&loop->thread->id, run_thread, loop);
    return failure ? td_fail(error, TD_RESOURCE_EXHAUSTED, "cannot start a thread") : TD_OK;
}

/* The caller holds `lock`. */
static td_code set_up_thread(td_loop *loop, td_error *error)
{
    td_loop_thread *thread = loop->thread = calloc(1, sizeof *thread);
    if (!thread)
        return td_fail_memory(error);
    td_dispatcher *dispatcher = &thread->dispatcher;
    *dispatcher = (td_dispatcher){&loop->servers, &loop->settings};
    td_calls *const lists[] = {&thread->inbox,       &thread->results,     &thread->spare,
                               &dispatcher->waiting, &dispatcher->running, &dispatcher->ended};
    for (size_t i = 0; i < TD_COUNT(lists); i++)
        TAILQ_INIT(lists[i]);
    if (td_transport_open(&dispatcher->transport, error) == TD_OK && start_thread(loop, error) == TD_OK)
        return TD_OK;
    free_thread(loop);
    return TD_RESOURCE_EXHAUSTED;
}

void td_loop_stop(td_loop *loop)
{
    td_loop_thread *thread = loop->thread;
    if (!thread)
        return;
    const pthread_t id = thread->id;
    pthread_mutex_lock(&loop->lock);
    thread->stopping = true;
    td_transport_wake(&thread->dispatcher.transport);
    pthread_mutex_unlock(&loop->lock);
    pthread_join(id, NULL);
}

td_code td_loop_open(td_loop *loop, const char *urls, td_error *error)
{
    *loop = (td_loop){.working = PTHREAD_MUTEX_INITIALIZER,
                      .settings.retry_ms = -1,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .max_in_flight = DEFAULT_MAX_IN_FLIGHT,
                      .results_ready = -1};
    return td_servers_open(&loop->servers, urls, error);
}

void td_loop_close(td_loop *loop)
{
    if (loop->results_ready >= 0)
        close(loop->results_ready);
    td_servers_close(&loop->servers);
    free(loop->settings.authorization);
    free(loop->settings.ca_file);
}

void td_loop_lock(td_loop *loop)
{
    pthread_mutex_lock(&loop->working);
    pthread_mutex_lock(&loop->lock);
}

void td_loop_unlock(td_loop *loop)
{
    pthread_mutex_unlock(&loop->lock);
    pthread_mutex_unlock(&loop->working);
}

void td_loop_restart_in_child(td_loop *loop)
{
    if (loop->thread) {
        td_transport_abandon(&loop->thread->dispatcher.transport);
        loop->thread->next_abandoned = abandoned;
        abandoned = loop->thread;
        loop->thread = NULL;
    }
    td_servers_restart(&loop->servers);
    if (loop->results_ready < 0)
        return;
    /* The program may have stored the descriptor's number, so the child's own eventfd takes the same one. */
    const int own = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (dup3(own, loop->results_ready, O_CLOEXEC) < 0) {
        close(loop->results_ready);
        loop->results_ready = -1;
    }
    close(own);
}

/* The caller holds `lock`. */
static td_code need_descriptor(td_loop *loop, td_error *error)
{
    if (loop->results_ready < 0)
        loop->results_ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return loop->results_ready < 0 ? td_fail(error, TD_RESOURCE_EXHAUSTED, "cannot open a descriptor: %m")
                                   : TD_OK;
}

/* The caller holds `lock`. */
static td_code take_call(td_loop *loop, const td_call_spec *spec, bool is_submitted, td_call **taken,
                         td_error *error)
{
    if (!loop->thread)
        TD_TRY(set_up_thread(loop, error));
    td_loop_thread *thread = loop->thread;
    if (is_submitted && thread->in_flight >= loop->max_in_flight)
        return td_fail(error, TD_UNAVAILABLE, "%d events are in flight already (TRACKD_MAX_IN_FLIGHT)",
                       thread->in_flight);
    if (is_submitted && !spec->on_end)
        TD_TRY(need_descriptor(loop, error));
    td_call *call = TAILQ_FIRST(&thread->spare);
    if (call) {
        TAILQ_REMOVE(&thread->spare, call, link);
        thread->spare_bytes -= buffer_bytes(call);
    } else {
        call = calloc(1, sizeof *call + loop->servers.count * sizeof call->trials[0]);
        if (!call)
            return td_fail_memory(error);
        call->servers = &loop->servers;
        sem_init(&call->ended, 0, 0);
    }
    thread->in_flight += is_submitted;
    call->ticket = is_submitted ? ++loop->last_ticket : 0;
    *taken = call;
    return TD_OK;
}

/* `ticket` is NULL for a call that is waited for. */
static td_code start_call(td_loop *loop, const td_call_spec *spec, td_request_writer *write,
                          const void *source, uint64_t *ticket, td_call **started, td_error *error)
{
    if (spec->timeout_ms < 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "the timeout is negative");
    pthread_mutex_lock(&loop->lock);
    td_code code = take_call(loop, spec, ticket != NULL, started, error);
    pthread_mutex_unlock(&loop->lock);
    TD_TRY(code);

    td_call *call = *started;
    call->spec = *spec;
    call->started_us = td_now_us();
    call->deadline_us =
        spec->timeout_ms ? call->started_us + (int64_t)spec->timeout_ms * TD_US_PER_MS : TD_NEVER;
    call->cancelled = false;
    call->attempts = call->harm = 0;
    call->met_busy_server = false;
    call->refusal.code = TD_OK;
    call->request.size = 0;
    memset(call->trials, 0, loop->servers.count * sizeof call->trials[0]);
    code = write(source, &call->request, error);

    pthread_mutex_lock(&loop->lock);
    td_loop_thread *thread = loop->thread;
    if (code == TD_OK && thread->stopping)
        code = td_fail(error, TD_CANCELLED, "the client is being freed");
    const bool wakes = code == TD_OK && TAILQ_EMPTY(&thread->inbox);
    if (code == TD_OK) {
        TAILQ_INSERT_TAIL(&thread->inbox, call, link);
        if (ticket) {
            LIST_INSERT_HEAD(&thread->submitted, call, by_ticket);
            *ticket = call->ticket;
        }
    } else {
        thread->in_flight -= ticket != NULL;
        retire(thread, call);
    }
    pthread_mutex_unlock(&loop->lock);
    if (wakes)
        td_transport_wake(&thread->dispatcher.transport);
    return code;
}

td_code td_loop_call(td_loop *loop, const td_call_spec *spec, td_request_writer *write, const void *source,
                     td_error *error)
{
    if (is_loop_thread)
        return td_fail(error, TD_FAILED_PRECONDITION,
                       "a callback cannot wait for a server; use trackd_submit");
    td_call *call = NULL;
    TD_TRY(start_call(loop, spec, write, source, NULL, &call, error));
    while (sem_wait(&call->ended) != 0) {
        /* a signal interrupted the wait */
    }
    *error = call->error;
    pthread_mutex_lock(&loop->lock);
    retire(loop->thread, call);
    pthread_mutex_unlock(&loop->lock);
    return error->code;
}

td_code td_loop_submit(td_loop *loop, const td_call_spec *spec, td_request_writer *write, const void *source,
                       uint64_t *ticket, td_error *error)
{
    td_call *call = NULL;
    return start_call(loop, spec, write, source, ticket, &call, error);
}

void td_loop_cancel(td_loop *loop, uint64_t ticket)
{
    pthread_mutex_lock(&loop->lock);
    td_loop_thread *thread = loop->thread;
    td_call *call = thread ? LIST_FIRST(&thread->submitted) : NULL;
    while (call && call->ticket != ticket)
        call = LIST_NEXT(call, by_ticket);
    if (call) {
        call->cancelled = true;
        thread->has_cancellations = true;
        td_transport_wake(&thread->dispatcher.transport);
    }
    pthread_mutex_unlock(&loop->lock);
}

td_code td_loop_descriptor(td_loop *loop, int *descriptor, td_error *error)
{
    pthread_mutex_lock(&loop->lock);
    const td_code code = need_descriptor(loop, error);
    *descriptor = loop->results_ready;
    pthread_mutex_unlock(&loop->lock);
    return code;
}

static bool take_result(td_loop *loop, td_call_end *end)
{
    pthread_mutex_lock(&loop->lock);
    td_loop_thread *thread = loop->thread;
    td_call *call = thread ? TAILQ_FIRST(&thread->results) : NULL;
    if (call) {
        TAILQ_REMOVE(&thread->results, call, link);
        hand_over(thread, call, end);
        if (TAILQ_EMPTY(&thread->results))
            eventfd_read(loop->results_ready, &(eventfd_t){0});
    }
    pthread_mutex_unlock(&loop->lock);
    return call;
}

bool td_loop_collect(td_loop *loop, int wait_ms, td_call_end *end)
{
    const int64_t until_us = td_now_us() + (int64_t)wait_ms * TD_US_PER_MS;
    while (!take_result(loop, end)) {
        const int64_t left_us = until_us - td_now_us();
        struct pollfd ready = {.events = POLLIN};
        if (is_loop_thread || (wait_ms >= 0 && left_us <= 0) ||
            td_loop_descriptor(loop, &ready.fd, &(td_error){0}) != TD_OK)
            return false;
        poll(&ready, 1, wait_ms < 0 ? -1 : (int)TD_CEIL_DIV(left_us, TD_US_PER_MS));
    }
    return true;
}
