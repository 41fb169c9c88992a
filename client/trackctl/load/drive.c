#include "client/trackctl/load/drive.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

#include "client/trackctl/cli.h"
#include "common/array.h"
#include "proto/clock.h"

enum { PROGRESS_US = 250000 };

volatile sig_atomic_t load_interrupted;

typedef struct flight {
    struct flight *next_idle;
    load_event *event;
    int64_t due_us;
} flight;

typedef struct {
    load_test *test;
    const load_plan *plan;
    tally *step;
    flight *idle;
    int in_flight;
    int64_t start_us, end_us; /* of the events that are measured */
    double next_due_us;       /* in an open loop */
    int64_t last_result_us, over_limit;
} drive_state;

static void note_failure(load_test *test, const load_event *event, int status, const char *message)
{
    td_error *first = &test->first_failures[status];
    if (first->message[0])
        return;
    td_error_set(first, TD_UNKNOWN, "%s", message);
    if (event->path)
        request_explain(&event->content, event->path, first);
    td_error_context(first, "%s", test->work.models[event->model].name);
}

static void land(drive_state *state, const trackd_result *result)
{
    load_test *test = state->test;
    flight *landed = result->context;
    load_event *event = landed->event;
    const int64_t now_us = td_now_us(), latency_us = now_us - landed->due_us;
    int status = (int)result->error.status;
    if (status != TRACKD_OK) {
        note_failure(test, event, status, result->error.message);
    } else if (state->plan->check && !workload_check(&test->work, event, result->reply)) {
        status = DIFFERENT_ANSWER;
        note_failure(test, event, status, "a repeat of an event gave another answer");
    }
    if (landed->due_us < state->start_us) {
        tally_add(&test->warmup, event->model, status, result->reply, latency_us);
    } else {
        tally_add(state->step, event->model, status, result->reply, latency_us);
        tally_add(&test->total, event->model, status, result->reply, latency_us);
        state->over_limit += status != TRACKD_OK || latency_us > state->plan->limit_us;
        state->last_result_us = now_us;
    }
    trackd_reply_free(result->reply);
    landed->next_idle = state->idle;
    state->idle = landed;
    state->in_flight--;
}

static void launch(drive_state *state, int64_t due_us, int64_t now_us)
{
    load_test *test = state->test;
    flight *launched = state->idle;
    state->idle = launched->next_idle;
    state->in_flight++;
    load_event *event = workload_next(&test->work);
    *launched = (flight){NULL, event, due_us};
    test->warmup.sent += due_us < state->start_us;
    test->total.sent += due_us >= state->start_us;
    state->step->sent += due_us >= state->start_us;

    const int timeout_ms = state->plan->timeout_ms;
    const int64_t left_ms = timeout_ms ? timeout_ms - (now_us - due_us) / TD_US_PER_MS : 0;
    const trackd_request sent = {test->work.models[event->model].name, event->tensors,
                                 event->content.tensors.count, (int)left_ms, state->plan->priority};
    trackd_result refusal = {.context = launched,
                             .error = {TRACKD_DEADLINE_EXCEEDED, "its time ran out before it could be sent"}};
    if ((timeout_ms && left_ms <= 0) ||
        trackd_submit(test->client, &sent, NULL, launched, NULL, &refusal.error) != TRACKD_OK)
        land(state, &refusal);
}

/* Whether the rest of the step could no longer bring its percentile under the limit. */
static bool is_lost(const drive_state *state)
{
    const load_plan *plan = state->plan;
    const double expected = plan->count ? (double)plan->count : plan->rate * plan->duration_s;
    const double most = expected + 5 * sqrt(expected) + 5; /* a Poisson count is all but never more */
    return plan->limit_us && plan->rate > 0 &&
           (double)state->over_limit > most * (1 - plan->percentile / 100);
}

/* TD_NEVER if no more events are to be sent. */
static int64_t next_due_us(const drive_state *state, int64_t now_us)
{
    const load_plan *plan = state->plan;
    const int64_t due_us = plan->rate > 0 ? (int64_t)state->next_due_us : now_us;
    const bool over = due_us >= state->end_us || (plan->count && state->step->sent >= plan->count);
    return over || load_interrupted || is_lost(state) ? TD_NEVER : due_us;
}

static void draw_arrival(drive_state *state)
{
    if (state->plan->rate > 0)
        state->next_due_us += td_random_exponential(&state->test->arrivals) * TD_US_PER_S / state->plan->rate;
}

static void show_state(const drive_state *state, int64_t now_us)
{
    const tally *step = state->step;
    const double seconds = (double)(now_us - state->start_us) / TD_US_PER_S;
    char line[128] = "warming up";
    if (seconds > 0)
        snprintf(line, sizeof line,
                 "%.1f s: %" PRId64 " ok, %" PRId64 " failed, %d in flight, %.1f/s, p99 %.2f ms", seconds,
                 step->ok, step->failed, state->in_flight, (double)step->ok / seconds,
                 (double)histogram_percentile(&step->latency, 99) / TD_US_PER_MS);
    show_line(line);
}

static void run_events(drive_state *state, int descriptor)
{
    for (int64_t show_us = td_now_us() + PROGRESS_US;;) {
        trackd_result result;
        const bool landed = trackd_collect(state->test->client, 0, &result);
        if (landed)
            land(state, &result);
        const int64_t now_us = td_now_us(), due_us = next_due_us(state, now_us);
        if (due_us == TD_NEVER && state->in_flight == 0)
            return;
        if (now_us >= show_us) {
            show_state(state, now_us);
            show_us = now_us + PROGRESS_US;
        }
        /* An event that finds every slot taken starts late, and its latency still counts from when it was
         * due. */
        if (state->idle && due_us <= now_us) {
            launch(state, due_us, now_us);
            draw_arrival(state);
        } else if (!landed) {
            const int64_t wait_us = TD_MIN(state->idle ? due_us : TD_NEVER, show_us) - now_us;
            ppoll(&(struct pollfd){descriptor, POLLIN}, 1, &(struct timespec){0, wait_us * TD_NS_PER_US},
                  NULL);
        }
    }
}

td_code drive(load_test *test, const load_plan *plan, tally *step, td_error *error)
{
    int descriptor = -1;
    trackd_error fault;
    TD_TRY(from_client(trackd_client_descriptor(test->client, &descriptor, &fault), &fault, error));
    TD_TRY(
        from_client(trackd_client_set_limit(test->client, TRACKD_MAX_IN_FLIGHT, plan->max_in_flight, &fault),
                    &fault, error));
    flight *flights = td_new_array(plan->max_in_flight, sizeof *flights);
    if (!flights)
        return td_fail_memory(error);
    for (int i = 1; i < plan->max_in_flight; i++)
        flights[i - 1].next_idle = &flights[i];

    const int64_t now_us = td_now_us(), start_us = now_us + (int64_t)(plan->warmup_s * TD_US_PER_S);
    const int64_t end_us =
        plan->duration_s > 0 ? start_us + (int64_t)(plan->duration_s * TD_US_PER_S) : TD_NEVER;
    drive_state state = {test, plan, step, flights, 0, start_us, end_us, (double)now_us, start_us};
    draw_arrival(&state);
    run_events(&state, descriptor);
    show_line(NULL);
    free(flights);

    /* The quiet after the last arrival is part of an open loop's time. */
    const bool ran_to_end = plan->rate > 0 && state.next_due_us >= (double)end_us;
    step->seconds = (double)(TD_MAX(state.last_result_us, ran_to_end ? end_us : 0) - start_us) / TD_US_PER_S;
    test->total.seconds += step->seconds;
    return TD_OK;
}
