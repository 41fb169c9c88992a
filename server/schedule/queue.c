#include "server/schedule/queue.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "server/timeouts.h"

/* A protobuf request names its model, and any request its priority, only in its body. So bodies on their way
 * in may exceed max_queue_mib by the accepted jobs' bytes over this number. Otherwise a full queue could
 * never learn that a newcomer deserves to displace a job. */
enum { ARRIVAL_MARGIN_DIVISOR = 8 };
/* A body of up to this size costs little more to read than to refuse, so it is never screened. */
enum { CHEAP_BYTES = 64 << 10 };

/* Handing a job to a worker and back costs tens of microseconds. So the submitter runs a job of up to
 * INLINE_BYTES itself, if that should take under INLINE_US, or INLINE_IF_IDLE_US while no other lane is busy.
 * The limit is lower under load, where lanes outnumber the HTTP threads and a batch shares the cost. */
enum { INLINE_BYTES = 16 << 10, INLINE_IF_IDLE_US = 200, INLINE_US = 20 };

typedef struct {
    pthread_cond_t wanted;
    bool has_batch;             /* a batch has started that the lane's worker has not yet taken */
    td_event *copies, **events; /* room for copies of a full batch, and a pointer to each */
} lane_state;

struct td_queue {
    td_budget reserved;
    atomic_size_t arrival_margin_bytes;
    atomic_bool ready;
    td_loss_handler *on_loss;
    pthread_t timer;
    bool timer_runs;

    pthread_mutex_t lock; /* guards all the members below */
    pthread_cond_t timer_wanted;
    td_schedule schedule;
    int64_t timer_wakes_us, give_up_us;
    bool closing;
    size_t delivering;        /* threads that are calling on_done */
    size_t inline_runs;       /* batches that their submitters are running */
    uint64_t losses_reported; /* bit N is set once on_loss has been called for device N */
    size_t lane_count;
    lane_state lanes[];
};

static bool is_worth_running_inline(const td_batch *batch, const td_job *job)
{
    const td_executor *executor = batch->executor;
    return batch->count == 1 && batch->jobs[0] == job && job->bytes <= INLINE_BYTES &&
           executor->device->is_cpu && batch->waitlist->linear_cost && batch->expected_us > 0 &&
           batch->expected_us < (executor->busy_lanes == 1 ? INLINE_IF_IDLE_US : INLINE_US);
}

static td_batch_copy copy_batch(td_queue *queue, const td_batch *batch)
{
    lane_state *state = &queue->lanes[batch->lane];
    for (size_t i = 0; i < batch->count; i++)
        state->copies[i] = batch->jobs[i]->event;
    return (td_batch_copy){batch->waitlist, state->events, batch->count, batch->alone, batch->needs_probe};
}

/* Lets the schedule act on a change, and wakes the lanes that it gave work to. `inline_run` may be NULL. */
static int64_t advance_for(td_queue *queue, const td_job *job, td_inline_run *inline_run)
{
    td_schedule *schedule = &queue->schedule;
    const int64_t next_us = td_schedule_advance(schedule, td_now_us());
    for (const td_batch *batch = SLIST_FIRST(&schedule->started); batch; batch = SLIST_NEXT(batch, link)) {
        if (inline_run && is_worth_running_inline(batch, job)) {
            *inline_run = (td_inline_run){batch->lane, copy_batch(queue, batch)};
            continue;
        }
        queue->lanes[batch->lane].has_batch = true;
        pthread_cond_signal(&queue->lanes[batch->lane].wanted);
    }
    SLIST_INIT(&schedule->started);
    queue->arrival_margin_bytes = schedule->bytes / ARRIVAL_MARGIN_DIVISOR;
    queue->ready = schedule->closed.code == TD_OK;
    return next_us;
}

static int64_t advance(td_queue *queue)
{
    return advance_for(queue, NULL, NULL);
}

static bool has_losses_or_ends(const td_queue *queue)
{
    const td_schedule *schedule = &queue->schedule;
    return !TAILQ_EMPTY(&schedule->ended) || (size_t)__builtin_popcountll(queue->losses_reported) <
                                                 schedule->executors.count - schedule->executors.up;
}

/* Wakes the timer thread if it must act before it meant to wake, or has something to report. */
static void leave_rest_to_timer(td_queue *queue, int64_t next_us)
{
    if (next_us < queue->timer_wakes_us || has_losses_or_ends(queue) || queue->closing) {
        queue->timer_wakes_us = TD_MIN(queue->timer_wakes_us, next_us);
        pthread_cond_signal(&queue->timer_wanted);
    }
}

static void advance_and_unlock(td_queue *queue)
{
    leave_rest_to_timer(queue, advance(queue));
    pthread_mutex_unlock(&queue->lock);
}

/* Calls `on_done` for each job. The caller holds the lock, and this releases it meanwhile. */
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

static void report_losses_and_ends(td_queue *queue)
{
    td_schedule *schedule = &queue->schedule;
    for (size_t i = 0; i < schedule->executors.count; i++) {
        const td_executor *executor = &schedule->executors.items[i];
        if (td_executor_is_up(executor) || (queue->losses_reported >> i & 1))
            continue;
        queue->losses_reported |= UINT64_C(1) << i;
        const size_t left = schedule->executors.count - (size_t)__builtin_popcountll(queue->losses_reported);
        pthread_mutex_unlock(&queue->lock);
        queue->on_loss(executor->device, &executor->fault, left);
        pthread_mutex_lock(&queue->lock);
    }
    td_job_list ended = TAILQ_HEAD_INITIALIZER(ended);
    TAILQ_CONCAT(&ended, &schedule->ended, link);
    deliver(queue, &ended);
}

static bool is_busy(const td_queue *queue)
{
    for (size_t i = 0; i < queue->schedule.executors.count; i++)
        if (queue->schedule.executors.items[i].busy_lanes > 0)
            return true;
    return queue->delivering > 0;
}

/* The timer thread. It advances the schedule when a time that it asked for has come, and makes the callbacks
 * that other threads could not. */
static void *keep_time(void *argument)
{
    td_queue *queue = argument;
    pthread_mutex_lock(&queue->lock);
    for (;;) {
        if (td_now_us() >= queue->give_up_us && queue->inline_runs == 0) {
            td_schedule_give_up(&queue->schedule, td_now_us());
            queue->give_up_us = TD_NEVER;
        }
        queue->timer_wakes_us = advance(queue);
        if (has_losses_or_ends(queue))
            report_losses_and_ends(queue);
        else if (queue->closing && !is_busy(queue))
            break;
        else /* an inline run cannot be given up on; its end wakes this thread */
            td_wait_until(
                &queue->timer_wanted, &queue->lock,
                TD_MIN(queue->timer_wakes_us, queue->inline_runs > 0 ? TD_NEVER : queue->give_up_us));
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
    return more == 0 || td_budget_take_within(&queue->reserved, more,
                                              queue->reserved.limit + queue->arrival_margin_bytes, &held);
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

bool td_queue_is_over_half_full(const td_queue *queue)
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

td_code td_queue_submit(td_queue *queue, td_job *job, td_inline_run *inline_run)
{
    td_suspects_prepare(&queue->schedule.suspects, job);
    pthread_mutex_lock(&queue->lock);
    const td_code code = td_schedule_admit(&queue->schedule, job, td_now_us());
    leave_rest_to_timer(queue, advance_for(queue, job, inline_run));
    if (inline_run && inline_run->copy.count > 0)
        queue->inline_runs++;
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

bool td_queue_take(td_queue *queue, size_t lane, int64_t until_us, td_batch_copy *copy)
{
    lane_state *state = &queue->lanes[lane];
    pthread_mutex_lock(&queue->lock);
    const td_batch *batch = &queue->schedule.executors.batches[lane];
    while (!state->has_batch && !queue->closing && td_now_us() < until_us)
        td_wait_until(&state->wanted, &queue->lock, until_us);
    *copy = state->has_batch ? copy_batch(queue, batch) : (td_batch_copy){0};
    state->has_batch = false;
    const bool go_on = copy->count > 0 || (!queue->closing && !batch->executor->hung);
    pthread_mutex_unlock(&queue->lock);
    return go_on;
}

void td_queue_probe_passed(td_queue *queue, size_t lane)
{
    pthread_mutex_lock(&queue->lock);
    queue->schedule.executors.batches[lane].needs_probe = false;
    pthread_mutex_unlock(&queue->lock);
}

static void take_back(td_queue *queue, size_t lane, const td_batch_copy *copy, const td_run_report *report)
{
    td_batch *batch = &queue->schedule.executors.batches[lane];
    for (size_t i = 0; i < copy->count; i++) {
        if (batch->count > 0)
            batch->jobs[i]->event = *copy->events[i];
        else /* the batch was abandoned, and its jobs have moved on */
            td_event_release(copy->events[i]);
    }
    if (batch->count > 0)
        td_schedule_finish(&queue->schedule, batch, report, td_now_us());
}

bool td_queue_finish_inline(td_queue *queue, const td_inline_run *inline_run, td_job *job,
                            const td_run_report *report)
{
    pthread_mutex_lock(&queue->lock);
    queue->inline_runs--;
    take_back(queue, inline_run->lane, &inline_run->copy, report);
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

void td_queue_finish(td_queue *queue, size_t lane, const td_batch_copy *copy, const td_run_report *report)
{
    pthread_mutex_lock(&queue->lock);
    take_back(queue, lane, copy, report);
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
                              .device_count = schedule->executors.count};
    for (size_t i = 0; i < schedule->executors.count; i++) {
        td_executor *executor = &schedule->executors.items[i];
        td_executor_tick(executor, td_now_us());
        state->devices[i] = (td_device_state){
            .device = executor->device,
            .up = td_executor_is_up(executor),
            .hung = executor->hung,
            .memory_used = td_budget_used(&executor->device->memory),
            .memory_limit = executor->device->memory.limit,
            .events = executor->events_run,
            .batches = executor->batches_run,
            .busy_us = executor->busy_us,
            .idle_us = executor->idle_us,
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
    td_schedule_lose(&queue->schedule, &queue->schedule.executors.items[device], fault, hung, td_now_us());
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
