/* Events on their way to a lane: the schedule, with a lock and a timer. Any thread may call these. */
#ifndef TD_SERVER_SCHEDULE_QUEUE_H
#define TD_SERVER_SCHEDULE_QUEUE_H

#include "server/schedule/schedule.h"

typedef struct td_queue td_queue;

/* Told, on the queue's thread, of each device that leaves the pool. */
typedef void td_loss_handler(const td_device *device, const td_error *fault, size_t devices_left);

/* The devices must outlive the queue. */
td_code td_queue_create(const td_schedule_settings *settings, const td_devices *devices,
                        td_loss_handler *on_loss, td_queue **queue, td_error *error);
/* Closes it first. No lane may still be using it. Accepts NULL. */
void td_queue_free(td_queue *queue);

/* For requests. */

/* Pays for memory that a request will hold, before it arrives. False if the queue is full; but an empty one
 * takes any one request. `held` is what the same request has reserved already. */
bool td_queue_reserve(td_queue *queue, size_t held, size_t more);
/* Before a request's body grows from `held` to `bytes`. Reading and checking a large event only to refuse it
 * would take the CPU from those accepted, so this refuses it unread if others with its `claim` have just
 * been. */
td_code td_queue_screen(td_queue *queue, const td_job *job, size_t held, size_t bytes, td_error *error);
/* As td_queue_reserve, for a reply. Its work is done, so it may take the queue to twice its limit. */
bool td_queue_reserve_reply(td_queue *queue, size_t held, size_t more);
/* Whether over half of its bytes are taken. */
bool td_queue_is_crowded(const td_queue *queue);
void td_queue_release(td_queue *queue, size_t bytes);
td_code td_fail_queue_full(const td_queue *queue, td_error *error);
#define TD_DRAINING "the server is shutting down"
#define td_fail_draining(error) td_fail(error, TD_UNAVAILABLE, TD_DRAINING)

typedef struct td_claim td_claim;

/* Queues a job, or refuses it in `job->event.error`. It never calls any job's `on_done`. But if there is a
 * zeroed `claim`, and the job is sure to be quick and starts at once on a CPU lane, this fills the claim and
 * does not call `on_queued`. The caller must then run that work in place of the lane's worker. */
td_code td_queue_submit(td_queue *queue, td_job *job, td_claim *claim);
/* Ends a job with TD_CANCELLED if it is waiting, or when it next would. It never calls `on_done` itself. */
void td_queue_cancel(td_queue *queue, td_job *job);

/* For workers. Lanes are counted across all devices, in order. */

typedef struct {
    td_line *line;
    td_event **events; /* copies, so that the jobs can go elsewhere if the device hangs */
    size_t count;
    bool alone;       /* no other lane of the device has work, or will have */
    bool needs_probe; /* the device must be probed first, and td_queue_vouch called if it works */
} td_work;

struct td_claim {
    size_t lane;
    td_work work;
};

/* True if the job has ended, with no callback. If it must run again, it is now queued as any other. */
bool td_queue_finish_claim(td_queue *queue, const td_claim *claim, td_job *job, const td_run_report *report);

/* Waits for a lane's next batch, until `until_us`, when `count` is 0. False once it will never have one. */
bool td_queue_take(td_queue *queue, size_t lane, int64_t until_us, td_work *work);
/* Says that the lane's device has passed its probe, so the batch is to blame for a fault from now on. */
void td_queue_vouch(td_queue *queue, size_t lane);
/* Hands back a batch that has been run. */
void td_queue_finish(td_queue *queue, size_t lane, const td_work *work, const td_run_report *report);

/* For the daemon as a whole. */

typedef struct {
    const td_device *device;
    bool up;
    bool hung; /* then nothing may call it, and nothing that its threads use may be freed */
    size_t memory_used, memory_limit;
    uint64_t events, batches;
    int64_t busy_us, idle_us; /* in all; and since its last batch */
} td_device_state;

typedef struct {
    size_t reserved_bytes, max_bytes, waiting;
    td_device_state devices[TD_MAX_DEVICES];
    size_t device_count;
} td_queue_state;

/* False once it has been closed, or has no device left. */
bool td_queue_ready(const td_queue *queue);
void td_queue_observe(td_queue *queue, td_queue_state *state);
/* For any version of the model. */
size_t td_queue_waiting(td_queue *queue, const char *model_name);
/* Takes a device out of the pool, for a fault that was found outside any batch. */
void td_queue_lose(td_queue *queue, size_t device, const td_error *fault, bool hung);

/* Stops waiting for batches to fill. */
void td_queue_hurry(td_queue *queue);
/* Refuses the jobs that are waiting and any that come later, and those still running at `give_up_us`. Returns
 * when every job is done. It may be repeated, by the same thread. */
void td_queue_close(td_queue *queue, int64_t give_up_us);

#endif
