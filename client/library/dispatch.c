#include "client/library/dispatch.h"

#include <stdio.h>
#include <string.h>

#include "client/library/liveness.h"
#include "proto/clock.h"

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
    if (all)
        td_liveness_stop(dispatcher->servers, &dispatcher->transport);
}

/* Whether a call has harmed servers so often that it must be given up, or one bad event could bring down
 * every server in turn. That takes two failed devices or timeouts, or three lost connections, which restarts
 * cause too. */
static bool is_deadly(td_call *call, CURLcode outcome)
{
    enum { MAX_HARM = 6 };
    static const int weights[] = {[TD_CONNECTION_LOST] = MAX_HARM / 3,
                                  [TD_DEVICE_FAILED] = MAX_HARM / 2,
                                  [TD_TIMED_OUT] = MAX_HARM / 2};
    call->harm += weights[td_attempt_harm(call, outcome)];
    return call->spec.retries && call->harm >= MAX_HARM;
}

/* Servers may differ in their models and tokens. */
static bool depends_on_server(td_code code)
{
    return code == TD_NOT_FOUND || code == TD_UNAUTHENTICATED || code == TD_FAILED_PRECONDITION;
}

static void note_trial(td_servers *servers, td_call *call, td_trial trial)
{
    td_error_context(&call->error, "%s", call->server->url);
    call->server->last_failure = call->error;
    call->trials[call->server - servers->items] = trial;
}

/* For a server that answered the call or refused it. Returns whether the call goes on to another attempt. */
static bool take_answer(td_servers *servers, td_call *call)
{
    td_servers_note_answer(servers, call->server, call->error.code == TD_OK);
    if (!depends_on_server(call->error.code))
        return false;
    call->refusal = call->error;
    note_trial(servers, call, TD_HOPELESS);
    return true;
}

/* For a server that was busy or gave no response. Returns whether the call goes on to another attempt. A call
 * that another server has refused does not wait for a dead one to return. */
static bool take_failure(td_servers *servers, td_call *call, CURLcode outcome)
{
    const bool answered = outcome == CURLE_OK, unavailable = call->error.code == TD_UNAVAILABLE;
    const bool deadly = unavailable && is_deadly(call, outcome);
    const int64_t now_us = td_now_us();
    td_servers_note_failure(servers, call->server, answered ? 0 : now_us - call->sent_us, now_us);
    call->met_busy_server |= answered;
    const bool hopeless = td_attempt_is_hopeless(outcome) || (!answered && call->refusal.code != TD_OK);
    note_trial(servers, call, hopeless ? TD_HOPELESS : TD_TRIED);
    if (deadly) {
        td_error_context(&call->error, "servers keep failing or timing out on this event");
        call->error.code = TD_INTERNAL;
    }
    return unavailable && !deadly;
}

static void conclude(td_dispatcher *dispatcher, td_call *call, CURLcode outcome)
{
    if (outcome == CURLE_OK)
        td_server_note_life(call->server, td_now_us());
    call->error.code = td_attempt_conclude(call, outcome, &call->error);
    const bool goes_on = outcome == CURLE_OK && call->error.code != TD_UNAVAILABLE
                             ? take_answer(dispatcher->servers, call)
                             : take_failure(dispatcher->servers, call, outcome);
    stop_attempt(dispatcher, call);
    move(call, &dispatcher->running, goes_on ? &dispatcher->waiting : &dispatcher->ended);
}

/* Gives the refusal if no server might have done better, or else the latest reason of each that was tried. */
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
    if (tried_all && call->refusal.code != TD_OK && !call->met_busy_server)
        call->error = call->refusal;
    else if (tried_all)
        td_error_set(&call->error, TD_UNAVAILABLE, "%s", reasons + strlen("; "));
    else
        td_error_set(&call->error, TD_DEADLINE_EXCEEDED, "no answer in %d ms%s", call->spec.timeout_ms,
                     reasons);
}

static int64_t retry_until_us(const td_call *call, int retry_ms)
{
    if (!call->spec.retries || (retry_ms < 0 && call->deadline_us == TD_NEVER))
        return 0;
    /* Retries stop a tenth of the timeout early, or at most 100 ms. A later attempt would only time out, and
     * the status would then hide why the earlier ones failed. */
    const int64_t last_us =
        call->deadline_us - TD_MIN(call->spec.timeout_ms / 10, 100) * (int64_t)TD_US_PER_MS;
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
    if (server->in_flight++ == 0)
        server->silent_since_us = now_us;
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

/* Moves calls away from a frozen server. The server may yet recover, so a call stays if it has nowhere else
 * to go, and one that leaves may be sent there again. */
static void leave_frozen(td_dispatcher *dispatcher, const td_server *frozen)
{
    for (td_call *call = TAILQ_FIRST(&dispatcher->running), *next = NULL; call; call = next) {
        next = TAILQ_NEXT(call, link);
        const bool may_retry = td_now_us() < retry_until_us(call, dispatcher->settings->retry_ms);
        if (call->server != frozen || !td_servers_offer_escape(dispatcher->servers, call->trials, may_retry))
            continue;
        stop_attempt(dispatcher, call);
        move(call, &dispatcher->running, &dispatcher->waiting);
    }
}

int64_t td_dispatch(td_dispatcher *dispatcher)
{
    td_transport_work(&dispatcher->transport);
    CURLcode outcome = CURLE_OK;
    for (CURL *curl = NULL; (curl = td_transport_next_ended(&dispatcher->transport, &outcome));) {
        char *call = NULL;
        curl_easy_getinfo(curl, CURLINFO_PRIVATE, &call);
        const td_server *frozen = NULL;
        if (call)
            conclude(dispatcher, (td_call *)call, outcome);
        else if ((frozen = td_liveness_conclude(dispatcher->servers, &dispatcher->transport, curl, outcome)))
            leave_frozen(dispatcher, frozen);
    }
    int64_t due_us = TD_NEVER;
    for (td_call *call = TAILQ_FIRST(&dispatcher->waiting), *next = NULL; call; call = next) {
        next = TAILQ_NEXT(call, link);
        const int64_t again_us = place(dispatcher, call);
        due_us = TD_MIN(due_us, again_us);
    }
    if (TAILQ_EMPTY(&dispatcher->running) && TAILQ_EMPTY(&dispatcher->waiting))
        return due_us;
    const int64_t ask_us =
        td_liveness_check(dispatcher->servers, dispatcher->settings, &dispatcher->transport);
    return TD_MIN(due_us, ask_us);
}
