/* Events waiting for a lane, and the policy that cuts them into batches. Any thread may call these. */
#ifndef TD_SERVER_QUEUE_H
#define TD_SERVER_QUEUE_H

#include <sys/queue.h>

#include "proto/clock.h"
#include "src/event.h"

typedef struct td_job td_job;

/* Times are by td_now_us. */
struct td_job {
    td_event event;
    size_t model, bytes;
    int64_t deadline_us; /* or TD_NEVER */
    /* Called under the queue's lock, so always before `on_done`. */
    void (*on_queued)(td_job *job);
    /* Called once for each job that was queued, on any thread, when the event has its outputs or its error.
     */
    void (*on_done)(td_job *job);

    int64_t queued_us, started_us, finished_us;
    size_t batch_size;
    const char *device;
    TAILQ_ENTRY(td_job) link;
};

typedef struct {
    size_t models, lanes;
    size_t max_events, max_bytes, max_batch;
    int64_t batch_delay_us; /* how long an event may wait for its batch to fill */
} td_queue_settings;

typedef struct td_queue td_queue;

td_code td_queue_create(const td_queue_settings *settings, td_queue **queue, td_error *error);
/* Closes it first. No lane may still be using it. Accepts NULL. */
void td_queue_free(td_queue *queue);

/* Refuses a job, in `job->event.error`, if the queue is full or closed or the deadline has passed. A job
 * whose deadline passes while it waits is ended then, even if every lane is busy. */
td_code td_queue_submit(td_queue *queue, td_job *job);
/* Waits for up to `max_batch` jobs of one model, oldest first. Returns 0 once the queue is closed. */
size_t td_queue_take(td_queue *queue, td_job **batch);
/* Hands back a batch that has been run. */
void td_queue_finish(td_queue *queue, td_job *const *batch, size_t count);

/* Stops waiting for batches to fill. */
void td_queue_hurry(td_queue *queue);
/* Refuses the jobs that are waiting, and any that come later. */
void td_queue_close(td_queue *queue);

#define td_fail_draining(error) td_fail(error, TD_UNAVAILABLE, "the server is shutting down")

#endif
