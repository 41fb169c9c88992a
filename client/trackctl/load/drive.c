#include "client/trackctl/load/drive.h"

#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>

#include "client/trackctl/backend/remote.h"
#include "client/trackctl/base/progress.h"
#include "client/trackctl/formats/event_inputs.h"
#include "client/trackctl/load/events.h"
#include "client/trackctl/load/histogram.h"
#include "client/trackctl/load/repeats.h"
#include "common/array.h"
#include "common/public.h"
#include "proto/clock.h"

enum { PROGRESS_US = 250000 };

volatile sig_atomic_t load_interrupted;

/* A place for one event in flight. */
typedef struct event_slot {
    struct event_slot *next_idle;
    load_event *event;
    int64_t due_us;
} event_slot;

typedef struct {
    load_test *test;
    const load_settings *settings;
    tally *step;
    event_slot *idle;
    int in_flight;
    int64_t start_us, end_us; /* of the events that are measured */
    double next_due_us;       /* in an open loop */
    int64_t last_result_us, over_limit;
} drive_state;

/* Keeps the first failure of each status, for the report. */
static void note_failure(load_test *test, const load_event *event, int status, const trackd_fault *fault)
{
    td_error *first = &test->first_failures[status];
    if (first->message[0])
        return;
    td_fault_from_public(TRACKD_UNKNOWN, fault, first);
    if (event->path)
        event_inputs_explain(&event->content, event->path, first);
    td_error_context(first, "%s", test->work.models[event->model].name);
}

/* Counts an event that has ended, and frees its slot. */
static void finish_event(drive_state *state, const trackd_result *result, const trackd_fault *fault)
{
    load_test *test = state->test;
    event_slot *slot = result->context;
    load_event *event = slot->event;
    const int64_t now_us = td_now_us(), latency_us = now_us - slot->due_us;
    int status = (int)result->error.status;
    if (status != TRACKD_OK) {
        note_failure(test, event, status, fault);
    } else if (state->settings->check &&
               !repeat_agrees(&test->work.models[event->model], event, result->reply)) {
        status = DIFFERENT_ANSWER;
        note_failure(test, event, status,
                     &(trackd_fault){.error.message = "a repeat of an event gave another answer"});
    }
    if (slot->due_us < state->start_us) {
        tally_add(&test->warmup, event->model, status, result->reply, latency_us);
    } else {
        tally_add(state->step, event->model, status, result->reply, latency_us);
        tally_add(&test->total, event->model, status, result->reply, latency_us);
        state->over_limit += status != TRACKD_OK || latency_us > state->settings->limit_us;
        state->last_result_us = now_us;
    }
    trackd_reply_free(result->reply);
    slot->next_idle = state->idle;
    state->idle = slot;
    state->in_flight--;
}

static void send_event(drive_state *state, int64_t due_us, int64_t now_us)
{
    load_test *test = state->test;
    event_slot *slot = state->idle;
    state->idle = slot->next_idle;
    state->in_flight++;
    load_event *event = workload_next(&test->work);
    *slot = (event_slot){NULL, event, due_us};
    test->warmup.sent += due_us < state->start_us;
    test->total.sent += due_us >= state->start_us;
    state->step->sent += due_us >= state->start_us;

    const int timeout_ms = state->settings->timeout_ms;
    const int64_t left_ms = timeout_ms ? timeout_ms - (now_us - due_us) / TD_US_PER_MS : 0;
    const trackd_request sent = {test->work.models[event->model].name, event->tensors,
                                 event->content.tensors.count, (int)left_ms, state->settings->priority};
    trackd_result refusal = {.context = slot,
                             .error = {TRACKD_DEADLINE_EXCEEDED, "its time ran out before it could be sent"}};
    if ((timeout_ms && left_ms <= 0) ||
        trackd_submit(test->client, &sent, NULL, slot, NULL, &refusal.error) != TRACKD_OK)
        finish_event(state, &refusal, &(trackd_fault){refusal.error});
}

/* Whether the rest of the step could no longer bring its percentile under the limit. */
static bool cannot_pass(const drive_state *state)
{
    const load_settings *settings = state->settings;
    const double expected = settings->count ? (double)settings->count : settings->rate * settings->duration_s;
    const double most =
        expected + 5 * sqrt(expected) + 5; /* a Poisson count all but never exceeds its mean by 5 sigma */
    return settings->limit_us && settings->rate > 0 &&
           (double)state->over_limit > most * (1 - settings->percentile / 100);
}

/* Returns when the next event is due, or TD_NEVER if no more are to be sent. */
static int64_t next_due_us(const drive_state *state, int64_t now_us)
{
    const load_settings *settings = state->settings;
    const int64_t due_us = settings->rate > 0 ? (int64_t)state->next_due_us : now_us;
    const bool over = due_us >= state->end_us || (settings->count && state->step->sent >= settings->count);
    return over || load_interrupted || cannot_pass(state) ? TD_NEVER : due_us;
}

static void draw_arrival(drive_state *state)
{
    if (state->settings->rate > 0)
        state->next_due_us +=
            td_random_exponential(&state->test->arrivals) * TD_US_PER_S / state->settings->rate;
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
        trackd_fault fault;
        const bool has_result = trackd_collect_with_fault(state->test->client, 0, &result, &fault);
        if (has_result)
            finish_event(state, &result, &fault);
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
            send_event(state, due_us, now_us);
            draw_arrival(state);
        } else if (!has_result) {
            const int64_t wait_us = TD_MIN(state->idle ? due_us : TD_NEVER, show_us) - now_us;
            ppoll(&(struct pollfd){descriptor, POLLIN}, 1, &(struct timespec){0, wait_us * TD_NS_PER_US},
                  NULL);
        }
    }
}

td_code drive(load_test *test, const load_settings *settings, tally *step, td_error *error)
{
    int descriptor = -1;
    trackd_error failure;
    TD_TRY(from_client(trackd_client_descriptor(test->client, &descriptor, &failure), &failure, error));
    TD_TRY(from_client(
        trackd_client_set_limit(test->client, TRACKD_MAX_IN_FLIGHT, settings->max_in_flight, &failure),
        &failure, error));
    event_slot *slots = td_new_array(settings->max_in_flight, sizeof *slots);
    if (!slots)
        return td_fail_memory(error);
    for (int i = 1; i < settings->max_in_flight; i++)
        slots[i - 1].next_idle = &slots[i];

    const int64_t now_us = td_now_us(), start_us = now_us + (int64_t)(settings->warmup_s * TD_US_PER_S);
    const int64_t end_us =
        settings->duration_s > 0 ? start_us + (int64_t)(settings->duration_s * TD_US_PER_S) : TD_NEVER;
    drive_state state = {test, settings, step, slots, 0, start_us, end_us, (double)now_us, start_us};
    draw_arrival(&state);
    run_events(&state, descriptor);
    show_line(NULL);
    free(slots);

    /* An open loop that ran to its end was measuring until then, even if its last answer came earlier. */
    const bool ran_to_end = settings->rate > 0 && state.next_due_us >= (double)end_us;
    step->seconds = (double)(TD_MAX(state.last_result_us, ran_to_end ? end_us : 0) - start_us) / TD_US_PER_S;
    test->total.seconds += step->seconds;
    return TD_OK;
}
