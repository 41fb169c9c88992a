#include "client/library/loop.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "client/library/dispatch.h"
#include "common/thread.h"
#include "proto/clock.h"

enum { MAX_SPARE_BYTES = 256 << 20 };

struct td_loop {
    pthread_t thread;
    td_dispatcher dispatcher; /* the thread's own */
    td_loop *next_abandoned;

    /* Under the client's `lock`. */
    td_calls inbox, results, spare;
    LIST_HEAD(, td_call) submitted;
    size_t spare_bytes;
    int in_flight;
    bool has_cancellations, stopping;
};

/* Freeing a parent's loop would close its TLS sessions. Its pages are shared with the parent, so cost
 * nothing. */
static td_loop *abandoned;
static _Thread_local bool is_loop_thread;

static size_t buffer_bytes(const td_call *call)
{
    return call->request.capacity + call->response.capacity;
}

/* With `lock` held. */
static void retire(td_loop *loop, td_call *call)
{
    if (loop->spare_bytes > 0 && loop->spare_bytes + buffer_bytes(call) > MAX_SPARE_BYTES) {
        td_buffer_free(&call->request);
        td_buffer_free(&call->response);
    }
    loop->spare_bytes += buffer_bytes(call);
    TAILQ_INSERT_HEAD(&loop->spare, call, link);
}

/* With `lock` held. */
static void hand_over(td_loop *loop, td_call *call, trackd_result *result)
{
    *result = (trackd_result){call->ticket, call->question.context, call->question.result};
    if (td_report(call->error.code, &call->error, &result->error) != TRACKD_OK) {
        trackd_reply_free(result->reply);
        result->reply = NULL;
    }
    LIST_REMOVE(call, by_ticket);
    loop->in_flight--;
    retire(loop, call);
}

static void deliver(trackd_client *client, td_loop *loop, td_call *call)
{
    if (!call->ticket) {
        sem_post(&call->ended);
        return;
    }
    trackd_callback *callback = call->question.callback;
    trackd_result result;
    pthread_mutex_lock(&client->lock);
    if (callback) {
        hand_over(loop, call, &result);
    } else {
        if (TAILQ_EMPTY(&loop->results))
            eventfd_write(client->results_ready, 1);
        TAILQ_INSERT_TAIL(&loop->results, call, link);
    }
    pthread_mutex_unlock(&client->lock);
    if (callback)
        callback(&result);
}

static void free_calls(td_calls *calls, bool with_replies)
{
    for (td_call *call = TAILQ_FIRST(calls), *next = NULL; call; call = next) {
        next = TAILQ_NEXT(call, link);
        if (with_replies)
            trackd_reply_free(call->question.result);
        curl_easy_cleanup(call->curl);
        curl_slist_free_all(call->headers);
        td_buffer_free(&call->request);
        td_buffer_free(&call->response);
        sem_destroy(&call->ended);
        free(call);
    }
}

/* With both locks held, and on a thread that blocks SIGPIPE: ending a TLS session writes to its socket. */
static void free_loop(trackd_client *client)
{
    td_loop *loop = client->loop;
    td_transport_close(&loop->dispatcher.transport);
    free_calls(&loop->results, true);
    free_calls(&loop->spare, false);
    free(loop);
    client->loop = NULL;
}

static void *run_loop(void *argument)
{
    trackd_client *client = argument;
    td_loop *loop = client->loop;
    td_dispatcher *dispatcher = &loop->dispatcher;
    is_loop_thread = true;
    pthread_setname_np(pthread_self(), "libtrackd");
    bool stopping = false;
    for (int64_t due_us = TD_NEVER; !stopping;) {
        td_transport_wait(&dispatcher->transport, due_us);

        pthread_mutex_lock(&client->working);
        pthread_mutex_lock(&client->lock);
        TAILQ_CONCAT(&dispatcher->waiting, &loop->inbox, link);
        const bool has_cancellations = loop->has_cancellations;
        loop->has_cancellations = false;
        stopping = loop->stopping;
        pthread_mutex_unlock(&client->lock);
        if (has_cancellations || stopping)
            td_dispatch_cancel(dispatcher, stopping);
        due_us = td_dispatch(dispatcher);
        pthread_mutex_unlock(&client->working);

        for (td_call *call = NULL; (call = TAILQ_FIRST(&dispatcher->ended));) {
            TAILQ_REMOVE(&dispatcher->ended, call, link);
            deliver(client, loop, call);
        }
    }
    pthread_mutex_lock(&client->working);
    pthread_mutex_lock(&client->lock);
    free_loop(client);
    pthread_mutex_unlock(&client->lock);
    pthread_mutex_unlock(&client->working);
    return NULL;
}

static td_code start_thread(trackd_client *client, td_error *error)
{
    const int failure = td_start_thread(&client->loop->thread, run_loop, client);
    return failure ? td_fail(error, TD_RESOURCE_EXHAUSTED, "cannot start a thread") : TD_OK;
}

/* With `lock` held. */
static td_code start_loop(trackd_client *client, td_error *error)
{
    td_loop *loop = client->loop = calloc(1, sizeof *loop);
    if (!loop)
        return td_fail_memory(error);
    td_dispatcher *dispatcher = &loop->dispatcher;
    *dispatcher = (td_dispatcher){&client->servers, &client->settings};
    td_calls *const lists[] = {&loop->inbox,         &loop->results,       &loop->spare,
                               &dispatcher->waiting, &dispatcher->running, &dispatcher->ended};
    for (size_t i = 0; i < TD_COUNT(lists); i++)
        TAILQ_INIT(lists[i]);
    if (td_transport_open(&dispatcher->transport, error) == TD_OK && start_thread(client, error) == TD_OK)
        return TD_OK;
    free_loop(client);
    return TD_RESOURCE_EXHAUSTED;
}

void td_loop_stop(trackd_client *client)
{
    td_loop *loop = client->loop;
    if (!loop)
        return;
    const pthread_t thread = loop->thread;
    pthread_mutex_lock(&client->lock);
    loop->stopping = true;
    td_transport_ring(&loop->dispatcher.transport);
    pthread_mutex_unlock(&client->lock);
    pthread_join(thread, NULL);
}

void td_loop_abandon(td_loop *loop)
{
    if (!loop)
        return;
    td_transport_abandon(&loop->dispatcher.transport);
    loop->next_abandoned = abandoned;
    abandoned = loop;
}

/* With `lock` held. */
static td_code need_descriptor(trackd_client *client, td_error *error)
{
    if (client->results_ready < 0)
        client->results_ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return client->results_ready < 0 ? td_fail(error, TD_RESOURCE_EXHAUSTED, "cannot open a descriptor: %m")
                                     : TD_OK;
}

/* With `lock` held. */
static td_code take_call(trackd_client *client, const td_question *question, bool is_submitted,
                         td_call **taken, td_error *error)
{
    if (!client->loop)
        TD_TRY(start_loop(client, error));
    td_loop *loop = client->loop;
    if (is_submitted && loop->in_flight >= client->max_in_flight)
        return td_fail(error, TD_UNAVAILABLE, "%d events are in flight already (TRACKD_MAX_IN_FLIGHT)",
                       loop->in_flight);
    if (is_submitted && !question->callback)
        TD_TRY(need_descriptor(client, error));
    td_call *call = TAILQ_FIRST(&loop->spare);
    if (call) {
        TAILQ_REMOVE(&loop->spare, call, link);
        loop->spare_bytes -= buffer_bytes(call);
    } else {
        call = calloc(1, sizeof *call + client->servers.count * sizeof call->trials[0]);
        if (!call)
            return td_fail_memory(error);
        call->servers = &client->servers;
        sem_init(&call->ended, 0, 0);
    }
    loop->in_flight += is_submitted;
    call->ticket = is_submitted ? ++client->last_ticket : 0;
    *taken = call;
    return TD_OK;
}

/* `ticket` is NULL for a call that is waited for. */
static td_code start_call(trackd_client *client, const td_question *question, td_request_writer *write,
                          const void *source, trackd_ticket *ticket, td_call **started, td_error *error)
{
    if (question->timeout_ms < 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "the timeout is negative");
    pthread_mutex_lock(&client->lock);
    td_code code = take_call(client, question, ticket != NULL, started, error);
    pthread_mutex_unlock(&client->lock);
    TD_TRY(code);

    td_call *call = *started;
    call->question = *question;
    call->started_us = td_now_us();
    call->deadline_us =
        question->timeout_ms ? call->started_us + (int64_t)question->timeout_ms * TD_US_PER_MS : TD_NEVER;
    call->cancelled = false;
    call->attempts = call->harm = 0;
    call->met_busy_server = false;
    call->refusal.code = TD_OK;
    call->request.size = 0;
    memset(call->trials, 0, client->servers.count * sizeof call->trials[0]);
    code = write(source, &call->request, error);

    pthread_mutex_lock(&client->lock);
    td_loop *loop = client->loop;
    if (code == TD_OK && loop->stopping)
        code = td_fail(error, TD_CANCELLED, "the client is being freed");
    const bool wakes = code == TD_OK && TAILQ_EMPTY(&loop->inbox);
    if (code == TD_OK) {
        TAILQ_INSERT_TAIL(&loop->inbox, call, link);
        if (ticket) {
            LIST_INSERT_HEAD(&loop->submitted, call, by_ticket);
            *ticket = call->ticket;
        }
    } else {
        loop->in_flight -= ticket != NULL;
        retire(loop, call);
    }
    pthread_mutex_unlock(&client->lock);
    if (wakes)
        td_transport_ring(&loop->dispatcher.transport);
    return code;
}

td_code td_loop_ask(trackd_client *client, const td_question *question, td_request_writer *write,
                    const void *source, td_error *error)
{
    if (is_loop_thread)
        return td_fail(error, TD_FAILED_PRECONDITION,
                       "a callback cannot wait for a server; use trackd_submit");
    td_call *call = NULL;
    TD_TRY(start_call(client, question, write, source, NULL, &call, error));
    while (sem_wait(&call->ended) != 0) {
        /* a signal */
    }
    *error = call->error;
    pthread_mutex_lock(&client->lock);
    retire(client->loop, call);
    pthread_mutex_unlock(&client->lock);
    return error->code;
}

td_code td_loop_submit(trackd_client *client, const td_question *question, td_request_writer *write,
                       const void *source, trackd_ticket *ticket, td_error *error)
{
    td_call *call = NULL;
    return start_call(client, question, write, source, ticket, &call, error);
}

void trackd_cancel(trackd_client *client, trackd_ticket ticket)
{
    pthread_mutex_lock(&client->lock);
    td_loop *loop = client->loop;
    td_call *call = loop ? LIST_FIRST(&loop->submitted) : NULL;
    while (call && call->ticket != ticket)
        call = LIST_NEXT(call, by_ticket);
    if (call) {
        call->cancelled = true;
        loop->has_cancellations = true;
        td_transport_ring(&loop->dispatcher.transport);
    }
    pthread_mutex_unlock(&client->lock);
}

trackd_status trackd_client_descriptor(trackd_client *client, int *descriptor, trackd_error *error)
{
    td_error failure;
    pthread_mutex_lock(&client->lock);
    const td_code code = need_descriptor(client, &failure);
    *descriptor = client->results_ready;
    pthread_mutex_unlock(&client->lock);
    return td_report(code, &failure, error);
}

static bool take_result(trackd_client *client, trackd_result *result)
{
    pthread_mutex_lock(&client->lock);
    td_loop *loop = client->loop;
    td_call *call = loop ? TAILQ_FIRST(&loop->results) : NULL;
    if (call) {
        TAILQ_REMOVE(&loop->results, call, link);
        hand_over(loop, call, result);
        if (TAILQ_EMPTY(&loop->results))
            eventfd_read(client->results_ready, &(eventfd_t){0});
    }
    pthread_mutex_unlock(&client->lock);
    return call;
}

int trackd_collect(trackd_client *client, int wait_ms, trackd_result *result)
{
    const int64_t until_us = td_now_us() + (int64_t)wait_ms * TD_US_PER_MS;
    while (!take_result(client, result)) {
        const int64_t left_us = until_us - td_now_us();
        struct pollfd ready = {.events = POLLIN};
        if (is_loop_thread || (wait_ms >= 0 && left_us <= 0) ||
            trackd_client_descriptor(client, &ready.fd, NULL) != TRACKD_OK)
            return 0;
        poll(&ready, 1, wait_ms < 0 ? -1 : (int)TD_CEIL_DIV(left_us, TD_US_PER_MS));
    }
    return 1;
}
