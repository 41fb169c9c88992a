/* The queue carries jobs from the HTTP threads to the workers. It is the schedule (schedule.h) with a lock
 * and a timer thread, and it keeps count of the memory that requests hold. Any thread may call these
 * functions. */
#ifndef TD_SERVER_SCHEDULE_QUEUE_H
#define TD_SERVER_SCHEDULE_QUEUE_H

#include "server/schedule/schedule.h"

typedef struct td_queue td_queue;

/* Called once for each device that stops serving, on the queue's timer thread, with no lock held. */
typedef void td_loss_handler(const td_device *device, const td_error *fault, size_t devices_left);

/* Makes a queue and starts its timer thread. The devices must outlive the queue. */
td_code td_queue_create(const td_schedule_settings *settings, const td_devices *devices,
                        td_loss_handler *on_loss, td_queue **queue, td_error *error);
/* Closes the queue and frees it. No worker may still be using it. Accepts NULL. */
void td_queue_free(td_queue *queue);

/* What a thread is given to run a batch. The events are copies of the jobs' own, so that the jobs can go to
 * another device if this one hangs while it still points at them. */
typedef struct {
    td_waitlist *waitlist; /* of the model to run */
    td_event **events;
    size_t count;
    bool alone;       /* the device's other lanes will stay idle, so their memory may be freed first */
    bool needs_probe; /* probe the device before running, and call td_queue_probe_passed if it works */
} td_batch_copy;

/* Functions for the threads that handle requests. */

/* Reserves `more` bytes of max_queue_mib for a request that has reserved `held` already. Returns false if the
 * queue is full; but a request that is the only one may go over the limit. */
bool td_queue_reserve(td_queue *queue, size_t held, size_t more);
/* Reserves bytes for a reply, as td_queue_reserve does for a request. Replies may take the queue to twice its
 * limit, since refusing one wastes work that has been done. */
bool td_queue_reserve_reply(td_queue *queue, size_t held, size_t more);
/* Gives back bytes that were reserved for a request or a reply. */
void td_queue_release(td_queue *queue, size_t bytes);
/* Whether requests and replies have reserved more than half of max_queue_mib. */
bool td_queue_is_over_half_full(const td_queue *queue);
/* Call this before a request's reservation grows from `held` to `bytes`. It fails with TD_UNAVAILABLE if the
 * body is large, the queue is full and `job->sender` has just been refused. Reading such a body only to
 * refuse it would take CPU time from the jobs that were accepted. */
td_code td_queue_screen(td_queue *queue, const td_job *job, size_t held, size_t bytes, td_error *error);
/* Sets the error for a reservation that was refused, and returns TD_UNAVAILABLE. */
td_code td_fail_queue_full(const td_queue *queue, td_error *error);
#define TD_DRAINING "the server is shutting down"
/* Sets the error for an event that came after shutdown began, and returns TD_UNAVAILABLE. */
#define td_fail_draining(error) td_fail(error, TD_UNAVAILABLE, TD_DRAINING)

/* A batch of one tiny job that its submitter runs itself, on a CPU lane, to save waking that lane's
 * worker. */
typedef struct {
    size_t lane;
    td_batch_copy copy;
} td_inline_run;

/* Queues a job and calls its `on_queued`, or refuses it in `job->event.error`. It never calls `on_done`.
 *
 * `inline_run` is NULL, or is zeroed by a caller that is willing to run the job. If the job is sure to be
 * quick and can start at once, this fills `inline_run` instead of calling `on_queued`. The caller sees that
 * `copy.count` is 1, runs the copy, and calls td_queue_finish_inline. */
td_code td_queue_submit(td_queue *queue, td_job *job, td_inline_run *inline_run);
/* Hands back an inline run. Returns true if the job has ended, in which case neither callback is called.
 * Returns false if it must run again: `on_queued` has then been called, and `on_done` will be. */
bool td_queue_finish_inline(td_queue *queue, const td_inline_run *inline_run, td_job *job,
                            const td_run_report *report);
/* Has a job ended with TD_CANCELLED if it is waiting, or if it would have to wait again. Another thread calls
 * its `on_done`. */
void td_queue_cancel(td_queue *queue, td_job *job);

/* Functions for workers. A lane's number counts the lanes of all devices, in the devices' order. */

/* Waits for a lane's next batch. If `until_us` comes first, `copy->count` is 0. Returns false when the worker
 * should end, because the queue is closed or the lane's device has hung. */
bool td_queue_take(td_queue *queue, size_t lane, int64_t until_us, td_batch_copy *copy);
/* Reports that the lane's device has passed its probe, so a fault from now on is blamed on the lane's
 * batch. */
void td_queue_probe_passed(td_queue *queue, size_t lane);
/* Hands back a batch that has been run, and calls `on_done` on this thread for the jobs that have ended. */
void td_queue_finish(td_queue *queue, size_t lane, const td_batch_copy *copy, const td_run_report *report);

/* Functions for monitoring and shutdown. */

typedef struct {
    const td_device *device;
    bool up;   /* the device has not failed */
    bool hung; /* nothing may call the device, and nothing that its threads use may be freed */
    size_t memory_used, memory_limit; /* bytes of the device's budget */
    uint64_t events, batches;         /* run since the daemon started */
    int64_t busy_us;                  /* the total time for which any lane had a batch */
    int64_t idle_us;                  /* the time since the last batch ended */
} td_device_state;

typedef struct {
    size_t reserved_bytes, max_bytes; /* what requests and replies have reserved, and max_queue_mib */
    size_t waiting;                   /* the jobs in all waitlists */
    td_device_state devices[TD_MAX_DEVICES];
    size_t device_count;
} td_queue_state;

/* Whether the queue takes jobs. It stops when it is closed, or has lost its last device. */
bool td_queue_ready(const td_queue *queue);
/* Takes a snapshot of the queue and its devices. */
void td_queue_observe(td_queue *queue, td_queue_state *state);
/* Counts the jobs that wait for any version of a model. */
size_t td_queue_waiting(td_queue *queue, const char *model_name);
/* Takes the device of that index out of service, for a fault that was found outside any batch. */
void td_queue_lose(td_queue *queue, size_t device, const td_error *fault, bool hung);

/* Stops holding jobs back for their batches to fill (batch_delay_us), so that a shutdown need not wait. */
void td_queue_hurry(td_queue *queue);
/* Refuses the jobs that are waiting and any that come later. Jobs still running at `give_up_us` are refused
 * too. Returns when every job has had its `on_done`. The same thread may call it again, to no effect. */
void td_queue_close(td_queue *queue, int64_t give_up_us);

#endif
