#include "server/queue.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef TAILQ_HEAD(job_list, td_job) job_list;

struct td_queue {
    td_queue_settings settings;
    pthread_t reaper; /* ends jobs whose deadline has passed */
    pthread_mutex_t lock;
    pthread_cond_t lane_wanted, reaper_wanted;
    int64_t reaper_wakes_us;
    bool closed;
    job_list jobs; /* oldest first */
    size_t waiting, waiting_bytes, running, busy_lanes;
    size_t waiting_for_model[];
};

static void wait_until(td_queue *queue, pthread_cond_t *condition, int64_t time_us)
{
    const struct timespec time = {time_us / TD_US_PER_S, time_us % TD_US_PER_S * TD_NS_PER_US};
    if (time_us == TD_NEVER)
        pthread_cond_wait(condition, &queue->lock);
    else
        pthread_cond_clockwait(condition, &queue->lock, CLOCK_MONOTONIC, &time);
}

static void remove_job(td_queue *queue, td_job *job)
{
    TAILQ_REMOVE(&queue->jobs, job, link);
    queue->waiting--;
    queue->waiting_for_model[job->model]--;
    queue->waiting_bytes -= job->bytes;
}

static td_code check_still_wanted(const td_queue *queue, td_job *job, int64_t now_us)
{
    if (queue->closed)
        return td_fail_draining(&job->event.error);
    if (job->deadline_us <= now_us)
        return td_fail(&job->event.error, TD_DEADLINE_EXCEEDED,
                       "the deadline passed before the event could start, after %.1f ms in the queue",
                       (double)(now_us - job->queued_us) / TD_US_PER_MS);
    return TD_OK;
}

/* Moves out the jobs that will never run, and returns the earliest deadline of the rest. */
static int64_t collect_refused(td_queue *queue, job_list *refused)
{
    const int64_t now_us = td_now_us();
    int64_t earliest_us = TD_NEVER;
    for (td_job *job = TAILQ_FIRST(&queue->jobs), *next = NULL; job; job = next) {
        next = TAILQ_NEXT(job, link);
        if (check_still_wanted(queue, job, now_us) == TD_OK) {
            earliest_us = TD_MIN(earliest_us, job->deadline_us);
        } else {
            remove_job(queue, job);
            TAILQ_INSERT_TAIL(refused, job, link);
        }
    }
    return earliest_us;
}

static void *reap(void *argument)
{
    td_queue *queue = argument;
    pthread_mutex_lock(&queue->lock);
    while (!queue->closed || queue->waiting > 0) {
        job_list refused = TAILQ_HEAD_INITIALIZER(refused);
        queue->reaper_wakes_us = collect_refused(queue, &refused);
        if (TAILQ_EMPTY(&refused)) {
            wait_until(queue, &queue->reaper_wanted, queue->reaper_wakes_us);
            continue;
        }
        pthread_mutex_unlock(&queue->lock);
        for (td_job *job = TAILQ_FIRST(&refused), *next = NULL; job; job = next) {
            next = TAILQ_NEXT(job, link);
            job->on_done(job);
        }
        pthread_mutex_lock(&queue->lock);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

td_code td_queue_create(const td_queue_settings *settings, td_queue **queue, td_error *error)
{
    td_queue *made = calloc(1, sizeof *made + settings->models * sizeof made->waiting_for_model[0]);
    if (!made)
        return td_fail_memory(error);
    made->settings = *settings;
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->lane_wanted, NULL);
    pthread_cond_init(&made->reaper_wanted, NULL);
    TAILQ_INIT(&made->jobs);
    const int failure = pthread_create(&made->reaper, NULL, reap, made);
    if (failure) {
        free(made);
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "cannot start the queue's thread: %s",
                       strerror(failure));
    }
    *queue = made;
    return TD_OK;
}

void td_queue_free(td_queue *queue)
{
    if (!queue)
        return;
    td_queue_close(queue);
    pthread_cond_destroy(&queue->reaper_wanted);
    pthread_cond_destroy(&queue->lane_wanted);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

static td_code admit(td_queue *queue, td_job *job)
{
    TD_TRY(check_still_wanted(queue, job, job->queued_us));
    const td_queue_settings *settings = &queue->settings;
    if (queue->waiting >= settings->max_events)
        return td_fail(&job->event.error, TD_UNAVAILABLE, "the queue is full (max_queue_events is %zu)",
                       settings->max_events);
    /* An empty queue takes any one event, which could otherwise be retried for ever. */
    if (queue->waiting > 0 && queue->waiting_bytes + job->bytes > settings->max_bytes)
        return td_fail(&job->event.error, TD_UNAVAILABLE, "the queue is full (max_queue_mib is %zu)",
                       settings->max_bytes >> 20);

    TAILQ_INSERT_TAIL(&queue->jobs, job, link);
    queue->waiting++;
    queue->waiting_for_model[job->model]++;
    queue->waiting_bytes += job->bytes;
    job->on_queued(job);
    if (job->deadline_us < queue->reaper_wakes_us)
        pthread_cond_signal(&queue->reaper_wanted);
    return TD_OK;
}

td_code td_queue_submit(td_queue *queue, td_job *job)
{
    pthread_mutex_lock(&queue->lock);
    job->queued_us = td_now_us();
    const td_code code = admit(queue, job);
    pthread_mutex_unlock(&queue->lock);
    if (code == TD_OK)
        pthread_cond_signal(&queue->lane_wanted); /* after unlocking, so that the lane does not block again */
    return code;
}

/* The oldest job whose batch may start. If there is none, `*wake_us` is when there will be. Jobs past their
 * deadline are the reaper's. */
static td_job *find_ripe(const td_queue *queue, int64_t now_us, int64_t *wake_us)
{
    const td_queue_settings *settings = &queue->settings;
    *wake_us = TD_NEVER;
    for (td_job *job = TAILQ_FIRST(&queue->jobs); job; job = TAILQ_NEXT(job, link)) {
        if (job->deadline_us <= now_us)
            continue;
        const int64_t ripe_us = job->queued_us + settings->batch_delay_us;
        if (ripe_us <= now_us || queue->waiting_for_model[job->model] >= settings->max_batch ||
            queue->waiting >= settings->max_events)
            return job;
        *wake_us = TD_MIN(*wake_us, ripe_us);
    }
    return NULL;
}

/* A lane leaves their share to the lanes that are idle now, and to those that soon will be. */
static size_t batch_limit(const td_queue *queue)
{
    const td_queue_settings *settings = &queue->settings;
    if (settings->batch_delay_us > 0) /* full batches were asked for */
        return settings->max_batch;
    const size_t among_idle = TD_CEIL_DIV(queue->waiting, settings->lanes - queue->busy_lanes);
    const size_t among_all = TD_CEIL_DIV(queue->waiting + queue->running, settings->lanes);
    const size_t share = TD_MIN(among_idle, among_all);
    return TD_MIN(share, settings->max_batch);
}

static size_t cut_batch(td_queue *queue, td_job *first, int64_t now_us, td_job **batch)
{
    const size_t limit = batch_limit(queue);
    size_t count = 0;
    for (td_job *job = first; job && count < limit; job = TAILQ_NEXT(job, link))
        if (job->model == first->model && job->deadline_us > now_us)
            batch[count++] = job;
    for (size_t i = 0; i < count; i++) {
        remove_job(queue, batch[i]);
        batch[i]->started_us = now_us;
        batch[i]->batch_size = count;
    }
    queue->running += count;
    queue->busy_lanes++;
    return count;
}

size_t td_queue_take(td_queue *queue, td_job **batch)
{
    size_t count = 0;
    pthread_mutex_lock(&queue->lock);
    while (count == 0 && !queue->closed) {
        const int64_t now_us = td_now_us();
        int64_t wake_us = 0;
        td_job *first = find_ripe(queue, now_us, &wake_us);
        if (first)
            count = cut_batch(queue, first, now_us, batch);
        else
            wait_until(queue, &queue->lane_wanted, wake_us);
    }
    if (queue->waiting > 0)
        pthread_cond_signal(&queue->lane_wanted);
    pthread_mutex_unlock(&queue->lock);
    return count;
}

void td_queue_finish(td_queue *queue, td_job *const *batch, size_t count)
{
    const int64_t now_us = td_now_us();
    pthread_mutex_lock(&queue->lock);
    queue->running -= count;
    queue->busy_lanes--;
    pthread_mutex_unlock(&queue->lock);
    for (size_t i = 0; i < count; i++) {
        batch[i]->finished_us = now_us;
        batch[i]->on_done(batch[i]);
    }
}

void td_queue_hurry(td_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->settings.batch_delay_us = 0;
    pthread_cond_broadcast(&queue->lane_wanted);
    pthread_mutex_unlock(&queue->lock);
}

void td_queue_close(td_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    const bool was_open = !queue->closed;
    queue->closed = true;
    pthread_cond_broadcast(&queue->lane_wanted);
    pthread_cond_signal(&queue->reaper_wanted);
    pthread_mutex_unlock(&queue->lock);
    if (was_open)
        pthread_join(queue->reaper, NULL);
}
