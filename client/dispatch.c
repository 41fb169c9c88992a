#include "client/dispatch.h"

#include <stdio.h>
#include <string.h>

#include "proto/clock.h"
#include "proto/status.h"

static void move(td_call *call, td_calls *from, td_calls *to)
{
    TAILQ_REMOVE(from, call, link);
    TAILQ_INSERT_TAIL(to, call, link);
}

static void stop_attempt(td_dispatcher *dispatcher, td_call *call)
{
    td_transport_remove(&dispatcher->transport, call->curl);
    call->server->in_flight--;
}

static void cancel_in(td_dispatcher *dispatcher, td_calls *calls, bool all)
{
    for (td_call *call = TAILQ_FIRST(calls), *next = NULL; call; call = next) {
        next = TAILQ_NEXT(call, link);
        if (!all && !call->cancelled)
            continue;
        if (calls == &dispatcher->running)
            stop_attempt(dispatcher, call); /* closes its connection, which is how the server learns */
        td_error_set(&call->error, TD_CANCELLED, "the event was cancelled");
        move(call, calls, &dispatcher->ended);
    }
}

void td_dispatch_cancel(td_dispatcher *dispatcher, bool all)
{
    cancel_in(dispatcher, &dispatcher->waiting, all);
    cancel_in(dispatcher, &dispatcher->running, all);
}

/* Without this, one bad event could bring down every server in turn. */
static td_code stop_if_deadly(td_call *call, td_code code)
{
    const bool lost_device =
        code == TD_UNAVAILABLE && strncmp(call->error.message, TD_DEVICE_LOST, strlen(TD_DEVICE_LOST)) == 0;
    if (!lost_device || ++call->devices_lost < 2)
        return code;
    td_error_context(&call->error, "two servers failed while running this event");
    return TD_INTERNAL;
}

static void conclude(td_dispatcher *dispatcher, td_call *call, CURLcode outcome)
{
    td_server *server = call->server;
    const td_code code = td_attempt_conclude(call, outcome, &call->error);
    call->error.code = stop_if_deadly(call, code);
    stop_attempt(dispatcher, call);
    if (outcome == CURLE_OK && code != TD_UNAVAILABLE) {
        td_servers_note_answer(dispatcher->servers, server);
    } else {
        const int64_t now_us = td_now_us();
        td_servers_note_failure(dispatcher->servers, server, outcome == CURLE_OK ? 0 : now_us - call->sent_us,
                                now_us);
        td_error_context(&call->error, "%s", server->url);
        server->last_failure = call->error;
        call->trials[server - dispatcher->servers->items] =
            td_attempt_is_hopeless(outcome) ? TD_HOPELESS : TD_TRIED;
    }
    move(call, &dispatcher->running,
         call->error.code == TD_UNAVAILABLE ? &dispatcher->waiting : &dispatcher->ended);
}

/* Gives the latest reason of each server that was tried. */
static void give_up(const td_servers *servers, td_call *call)
{
    char reasons[sizeof call->error.message] = "";
    bool tried_all = true;
    for (size_t i = 0; i < servers->count; i++) {
        const size_t used = strlen(reasons);
        tried_all &= call->trials[i] != TD_UNTRIED;
        if (call->trials[i] != TD_UNTRIED && snprintf(reasons + used, sizeof reasons - used, "; %s",
                                                      servers->items[i].last_failure.message) < 0)
            break;
    }
    if (tried_all)
        td_error_set(&call->error, TD_UNAVAILABLE, "%s", reasons + strlen("; "));
    else
        td_error_set(&call->error, TD_DEADLINE_EXCEEDED, "no answer in %d ms%s", call->question.timeout_ms,
                     reasons);
}

static int64_t retry_until_us(const td_call *call, int retry_ms)
{
    if (!call->question.retries || (retry_ms < 0 && call->deadline_us == TD_NEVER))
        return 0;
    /* An attempt needs some time, or the status would tell of the deadline and not of its cause. */
    const int64_t last_us =
        call->deadline_us - TD_MIN(call->question.timeout_ms / 10, 100) * (int64_t)TD_US_PER_MS;
    return retry_ms < 0 ? last_us : TD_MIN(last_us, call->started_us + (int64_t)retry_ms * TD_US_PER_MS);
}

static td_code start_attempt(td_dispatcher *dispatcher, td_call *call, td_server *server, int64_t now_us)
{
    const long left_ms =
        call->deadline_us == TD_NEVER ? 0 : TD_CEIL_DIV(call->deadline_us - now_us, TD_US_PER_MS);
    call->server = server;
    call->sent_us = now_us;
    call->attempts++;
    TD_TRY(td_attempt_prepare(call, dispatcher->settings, left_ms, dispatcher->servers->count, &call->error));
    TD_TRY(td_transport_add(&dispatcher->transport, call->curl, &call->error));
    server->in_flight++;
    return TD_OK;
}

/* Returns when to try again, if the call is left waiting. */
static int64_t place(td_dispatcher *dispatcher, td_call *call)
{
    const int64_t now_us = td_now_us();
    int64_t again_us = TD_NEVER;
    td_server *server = NULL;
    if (now_us < call->deadline_us)
        server = td_servers_choose(dispatcher->servers, call->trials, now_us,
                                   retry_until_us(call, dispatcher->settings->retry_ms), &again_us);
    if (!server && again_us != TD_NEVER)
        return again_us;
    if (!server)
        give_up(dispatcher->servers, call);
    const bool started = server && start_attempt(dispatcher, call, server, now_us) == TD_OK;
    move(call, &dispatcher->waiting, started ? &dispatcher->running : &dispatcher->ended);
    return TD_NEVER;
}

int64_t td_dispatch(td_dispatcher *dispatcher)
{
    td_transport_work(&dispatcher->transport);
    CURLcode outcome = CURLE_OK;
    for (CURL *curl = NULL; (curl = td_transport_next_ended(&dispatcher->transport, &outcome));) {
        char *call = NULL;
        curl_easy_getinfo(curl, CURLINFO_PRIVATE, &call);
        conclude(dispatcher, (td_call *)call, outcome);
    }
    int64_t due_us = TD_NEVER;
    for (td_call *call = TAILQ_FIRST(&dispatcher->waiting), *next = NULL; call; call = next) {
        next = TAILQ_NEXT(call, link);
        const int64_t again_us = place(dispatcher, call);
        due_us = TD_MIN(due_us, again_us);
    }
    return due_us;
}
