#include "server/schedule/queue.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "server/schedule/suspects.h"
#include "server/schedule/watch.h"

/* A request names its model and priority only in its body, so while events fill the queue, bodies may take
 * this fraction more. One that then proves to have the better claim displaces an event. */
enum { DOORWAY_FRACTION = 8 };
enum { CHEAP_BYTES = 64 << 10 }; /* of a body that costs little more to read than to refuse */

/* Handing an event to a worker and back costs tens of microseconds, so a small one may be run by the thread
 * that brings it. Under load the limit is lower, since lanes outnumber those threads, and batches share the
 * cost. */
enum { CLAIM_BYTES = 16 << 10, CLAIM_IF_IDLE_US = 200, CLAIM_US = 20 };

typedef struct {
    pthread_cond_t wanted;
    bool has_batch; /* that its worker has not taken yet */
    td_event *copies, **events;
} lane_state;

struct td_queue {
    td_budget reserved;
    atomic_size_t doorway_bytes;
    atomic_bool ready;
    td_loss_handler *on_loss;
    pthread_t timer;
    bool timer_runs;

    pthread_mutex_t lock; /* over all that follows */
    pthread_cond_t timer_wanted;
    td_schedule schedule;
    int64_t timer_wakes_us, give_up_us;
    bool closing;
    size_t delivering; /* threads that are calling on_done */
    size_t claims;     /* batches that their submitters are running */
    uint64_t losses_told;
    size_t lane_count;
    lane_state lanes[];
};

static bool is_worth_claiming(const td_batch *batch, const td_job *job)
{
    const td_station *station = batch->station;
    return batch->count == 1 && batch->jobs[0] == job && job->bytes <= CLAIM_BYTES &&
           station->device->is_cpu && batch->line->linear_cost && batch->expected_us > 0 &&
           batch->expected_us < (station->busy_lanes == 1 ? CLAIM_IF_IDLE_US : CLAIM_US);
}

static td_work copy_batch(td_queue *queue, const td_batch *batch)
{
    lane_state *state = &queue->lanes[batch->lane];
    for (size_t i = 0; i < batch->count; i++)
        state->copies[i] = batch->jobs[i]->event;
    return (td_work){batch->line, state->events, batch->count, batch->alone, batch->needs_probe};
}

/* Lets the schedule act on a change, and wakes the lanes that it gave work to. `claim` may be NULL. */
static int64_t advance_for(td_queue *queue, const td_job *job, td_claim *claim)
{
    td_schedule *schedule = &queue->schedule;
    const int64_t next_us = td_schedule_advance(schedule, td_now_us());
    for (const td_batch *batch = SLIST_FIRST(&schedule->started); batch; batch = SLIST_NEXT(batch, link)) {
        if (claim && is_worth_claiming(batch, job)) {
            *claim = (td_claim){batch->lane, copy_batch(queue, batch)};
            continue;
        }
        queue->lanes[batch->lane].has_batch = true;
        pthread_cond_signal(&queue->lanes[batch->lane].wanted);
    }
    SLIST_INIT(&schedule->started);
    queue->doorway_bytes = schedule->bytes / DOORWAY_FRACTION;
    queue->ready = schedule->closed.code == TD_OK;
    return next_us;
}

static int64_t advance(td_queue *queue)
{
    return advance_for(queue, NULL, NULL);
}

static bool has_news(const td_queue *queue)
{
    const td_schedule *schedule = &queue->schedule;
    return !TAILQ_EMPTY(&schedule->ended) ||
           (size_t)__builtin_popcountll(queue->losses_told) < schedule->station_count - schedule->stations_up;
}

static void leave_rest_to_timer(td_queue *queue, int64_t next_us)
{
    if (next_us < queue->timer_wakes_us || has_news(queue) || queue->closing) {
        queue->timer_wakes_us = TD_MIN(queue->timer_wakes_us, next_us);
        pthread_cond_signal(&queue->timer_wanted);
    }
}

static void advance_and_unlock(td_queue *queue)
{
    leave_rest_to_timer(queue, advance(queue));
    pthread_mutex_unlock(&queue->lock);
}

/* Called with the lock held, which it lets go of meanwhile. */
static void deliver(td_queue *queue, td_job_list *jobs)
{
    queue->delivering++;
    pthread_mutex_unlock(&queue->lock);
    for (td_job *job = TAILQ_FIRST(jobs), *next = NULL; job; job = next) {
        next = TAILQ_NEXT(job, link);
        job->on_done(job);
    }
    pthread_mutex_lock(&queue->lock);
    queue->delivering--;
}

static void tell_news(td_queue *queue)
{
    td_schedule *schedule = &queue->schedule;
    for (size_t i = 0; i < schedule->station_count; i++) {
        const td_station *station = &schedule->stations[i];
        if (td_station_is_up(station) || (queue->losses_told >> i & 1))
            continue;
        queue->losses_told |= UINT64_C(1) << i;
        const size_t left = schedule->station_count - (size_t)__builtin_popcountll(queue->losses_told);
        pthread_mutex_unlock(&queue->lock);
        queue->on_loss(station->device, &station->fault, left);
        pthread_mutex_lock(&queue->lock);
    }
    td_job_list ended = TAILQ_HEAD_INITIALIZER(ended);
    TAILQ_CONCAT(&ended, &schedule->ended, link);
    deliver(queue, &ended);
}

static bool is_busy(const td_queue *queue)
{
    for (size_t i = 0; i < queue->schedule.station_count; i++)
        if (queue->schedule.stations[i].busy_lanes > 0)
            return true;
    return queue->delivering > 0;
}

static void *keep_time(void *argument)
{
    td_queue *queue = argument;
    pthread_mutex_lock(&queue->lock);
    for (;;) {
        if (td_now_us() >= queue->give_up_us && queue->claims == 0) {
            td_schedule_give_up(&queue->schedule, td_now_us());
            queue->give_up_us = TD_NEVER;
        }
        queue->timer_wakes_us = advance(queue);
        if (has_news(queue))
            tell_news(queue);
        else if (queue->closing && !is_busy(queue))
            break;
        else /* a claim cannot be given up on, and wakes this thread when it ends */
            td_wait_until(&queue->timer_wanted, &queue->lock,
                          TD_MIN(queue->timer_wakes_us, queue->claims > 0 ? TD_NEVER : queue->give_up_us));
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

static td_code start(td_queue *queue, const td_schedule_settings *settings, const td_devices *devices,
                     td_error *error)
{
    TD_TRY(td_schedule_init(&queue->schedule, settings, devices, error));
    for (size_t i = 0; i < queue->lane_count; i++) {
        lane_state *lane = &queue->lanes[i];
        lane->copies = calloc(settings->max_batch, sizeof *lane->copies);
        lane->events = calloc(settings->max_batch, sizeof(td_event *));
        if (!lane->copies || !lane->events)
            return td_fail_memory(error);
        for (size_t event = 0; event < settings->max_batch; event++)
            lane->events[event] = &lane->copies[event];
    }
    const int failure = pthread_create(&queue->timer, NULL, keep_time, queue);
    if (failure)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "cannot start the queue's thread: %s",
                       strerror(failure));
    queue->timer_runs = true;
    return TD_OK;
}

td_code td_queue_create(const td_schedule_settings *settings, const td_devices *devices,
                        td_loss_handler *on_loss, td_queue **queue, td_error *error)
{
    const size_t lanes = td_devices_lanes(devices);
    td_queue *made = calloc(1, sizeof *made + lanes * sizeof made->lanes[0]);
    if (!made)
        return td_fail_memory(error);
    made->reserved.limit = settings->max_bytes;
    made->ready = true;
    made->on_loss = on_loss;
    made->give_up_us = TD_NEVER;
    made->lane_count = lanes;
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->timer_wanted, NULL);
    for (size_t i = 0; i < lanes; i++)
        pthread_cond_init(&made->lanes[i].wanted, NULL);
    const td_code code = start(made, settings, devices, error);
    if (code == TD_OK)
        *queue = made;
    else
        td_queue_free(made);
    return code;
}

void td_queue_free(td_queue *queue)
{
    if (!queue)
        return;
    td_queue_close(queue, TD_NEVER);
    for (size_t i = 0; i < queue->lane_count; i++) {
        pthread_cond_destroy(&queue->lanes[i].wanted);
        free(queue->lanes[i].copies);
        free(queue->lanes[i].events);
    }
    td_schedule_release(&queue->schedule);
    pthread_cond_destroy(&queue->timer_wanted);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

bool td_queue_reserve(td_queue *queue, size_t held, size_t more)
{
    return more == 0 ||
           td_budget_take_within(&queue->reserved, more, queue->reserved.limit + queue->doorway_bytes, &held);
}

td_code td_queue_screen(td_queue *queue, const td_job *job, size_t held, size_t bytes, td_error *error)
{
    if (held > CHEAP_BYTES || bytes <= CHEAP_BYTES)
        return TD_OK;
    pthread_mutex_lock(&queue->lock);
    const td_code code = td_schedule_screen(&queue->schedule, job, bytes, td_now_us(), error);
    pthread_mutex_unlock(&queue->lock);
    return code;
}

bool td_queue_reserve_reply(td_queue *queue, size_t held, size_t more)
{
    return td_budget_take_within(&queue->reserved, more, 2 * queue->reserved.limit, &held);
}

bool td_queue_is_crowded(const td_queue *queue)
{
    return td_budget_used(&queue->reserved) > queue->reserved.limit / 2;
}

void td_queue_release(td_queue *queue, size_t bytes)
{
    td_budget_give(&queue->reserved, bytes);
}

td_code td_fail_queue_full(const td_queue *queue, td_error *error)
{
    return td_fail(error, TD_UNAVAILABLE, "the queue is full (max_queue_mib is %zu)",
                   queue->reserved.limit >> 20);
}

td_code td_queue_submit(td_queue *queue, td_job *job, td_claim *claim)
{
    td_suspects_prepare(&queue->schedule, job);
    pthread_mutex_lock(&queue->lock);
    const td_code code = td_schedule_admit(&queue->schedule, job, td_now_us());
    leave_rest_to_timer(queue, advance_for(queue, job, claim));
    if (claim && claim->work.count > 0)
        queue->claims++;
    else if (code == TD_OK)
        job->on_queued(job);
    pthread_mutex_unlock(&queue->lock);
    return code;
}

void td_queue_cancel(td_queue *queue, td_job *job)
{
    pthread_mutex_lock(&queue->lock);
    td_schedule_cancel(&queue->schedule, job);
    advance_and_unlock(queue);
}

bool td_queue_take(td_queue *queue, size_t lane, int64_t until_us, td_work *work)
{
    lane_state *state = &queue->lanes[lane];
    pthread_mutex_lock(&queue->lock);
    const td_batch *batch = &queue->schedule.batches[lane];
    while (!state->has_batch && !queue->closing && td_now_us() < until_us)
        td_wait_until(&state->wanted, &queue->lock, until_us);
    *work = state->has_batch ? copy_batch(queue, batch) : (td_work){0};
    state->has_batch = false;
    const bool go_on = work->count > 0 || (!queue->closing && !batch->station->hung);
    pthread_mutex_unlock(&queue->lock);
    return go_on;
}

void td_queue_vouch(td_queue *queue, size_t lane)
{
    pthread_mutex_lock(&queue->lock);
    queue->schedule.batches[lane].needs_probe = false;
    pthread_mutex_unlock(&queue->lock);
}

static void take_back(td_queue *queue, size_t lane, const td_work *work, const td_run_report *report)
{
    td_batch *batch = &queue->schedule.batches[lane];
    for (size_t i = 0; i < work->count; i++) {
        if (batch->count > 0)
            batch->jobs[i]->event = *work->events[i];
        else /* it was given up on */
            td_event_release(work->events[i]);
    }
    if (batch->count > 0)
        td_schedule_finish(&queue->schedule, batch, report, td_now_us());
}

bool td_queue_finish_claim(td_queue *queue, const td_claim *claim, td_job *job, const td_run_report *report)
{
    pthread_mutex_lock(&queue->lock);
    queue->claims--;
    take_back(queue, claim->lane, &claim->work, report);
    td_job *ended = TAILQ_FIRST(&queue->schedule.ended);
    while (ended && ended != job)
        ended = TAILQ_NEXT(ended, link);
    if (ended)
        TAILQ_REMOVE(&queue->schedule.ended, job, link);
    else
        job->on_queued(job);
    advance_and_unlock(queue);
    return ended;
}

void td_queue_finish(td_queue *queue, size_t lane, const td_work *work, const td_run_report *report)
{
    pthread_mutex_lock(&queue->lock);
    take_back(queue, lane, work, report);
    const int64_t next_us = advance(queue);
    td_job_list ended = TAILQ_HEAD_INITIALIZER(ended);
    TAILQ_CONCAT(&ended, &queue->schedule.ended, link);
    leave_rest_to_timer(queue, next_us);
    deliver(queue, &ended);
    leave_rest_to_timer(queue, TD_NEVER);
    pthread_mutex_unlock(&queue->lock);
}

bool td_queue_ready(const td_queue *queue)
{
    return queue->ready;
}

void td_queue_observe(td_queue *queue, td_queue_state *state)
{
    pthread_mutex_lock(&queue->lock);
    td_schedule *schedule = &queue->schedule;
    *state = (td_queue_state){td_budget_used(&queue->reserved), queue->reserved.limit, schedule->waiting,
                              .device_count = schedule->station_count};
    for (size_t i = 0; i < schedule->station_count; i++) {
        td_station *station = &schedule->stations[i];
        td_station_tick(station, td_now_us());
        state->devices[i] = (td_device_state){
            .device = station->device,
            .up = td_station_is_up(station),
            .hung = station->hung,
            .memory_used = td_budget_used(&station->device->memory),
            .memory_limit = station->device->memory.limit,
            .events = station->events_run,
            .batches = station->batches_run,
            .busy_us = station->busy_us,
            .idle_us = station->idle_us,
        };
    }
    pthread_mutex_unlock(&queue->lock);
}

size_t td_queue_waiting(td_queue *queue, const char *model_name)
{
    pthread_mutex_lock(&queue->lock);
    const size_t waiting = td_schedule_waiting(&queue->schedule, model_name);
    pthread_mutex_unlock(&queue->lock);
    return waiting;
}

void td_queue_lose(td_queue *queue, size_t device, const td_error *fault, bool hung)
{
    pthread_mutex_lock(&queue->lock);
    td_schedule_lose(&queue->schedule, &queue->schedule.stations[device], fault, hung, td_now_us());
    advance_and_unlock(queue);
}

void td_queue_hurry(td_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->schedule.settings.batch_delay_us = 0;
    advance_and_unlock(queue);
}

void td_queue_close(td_queue *queue, int64_t give_up_us)
{
    if (!queue->timer_runs)
        return;
    pthread_mutex_lock(&queue->lock);
    td_schedule_close(&queue->schedule, TD_DRAINING);
    queue->closing = true;
    queue->give_up_us = give_up_us;
    for (size_t i = 0; i < queue->lane_count; i++)
        pthread_cond_signal(&queue->lanes[i].wanted);
    advance_and_unlock(queue);
    pthread_join(queue->timer, NULL);
    queue->timer_runs = false;
}
