/* Keeps one harmful event from bringing down more than two GPUs, even if clients send copies of it.
 *
 * An event is a suspect once a device has failed while running it. It is banned once two have, if it had one
 * of them to itself. A hang shows only after a long timeout, so copies of an event that has not yet succeeded
 * are also confined to one GPU. identity.h says which jobs count as copies. */
#ifndef TD_SERVER_SCHEDULE_SUSPECTS_H
#define TD_SERVER_SCHEDULE_SUSPECTS_H

#include <stdatomic.h>

#include "server/schedule/executor.h"

/* The record that a device failed while running an event. It outlives the job, as the event may come
 * again. */
typedef struct {
    uint64_t quick_digest, event_digest, request_digest;
    const td_device *device;
    bool was_alone; /* the event had the device to itself, just after the device had passed a probe */
} td_suspect;

/* The sizes of two hash tables. A collision in either costs only time: an event is hashed in full, or
 * confined, without need. Both are several times the default max_queue_events. */
enum { TD_LOOKALIKE_BUCKETS = 16384, TD_HARMLESS_RECORDS = 8192 };

typedef struct {
    const td_executors *executors;
    int64_t least_stall_us; /* a batch that has run for no longer than this never counts as stalled */
    td_suspect *records;    /* has room for a full batch from each lane, since a device fails only once */
    size_t count;
    _Atomic uint32_t lookalikes[TD_LOOKALIKE_BUCKETS]; /* counts the unfinished jobs by their quick digest */
    uint64_t harmless[TD_HARMLESS_RECORDS]; /* the digests of repeated requests that succeeded on a GPU */
} td_suspects;

/* Prepares a zeroed td_suspects for batches of up to `max_batch` jobs. The executors must outlive it. Call
 * td_suspects_release even after a failure. */
td_code td_suspects_init(td_suspects *suspects, const td_executors *executors, size_t max_batch,
                         int64_t least_stall_us, td_error *error);
void td_suspects_release(td_suspects *suspects);

/* Hashes the job's event now if the schedule is likely to need that. This function alone needs no lock, so
 * calling it before taking the queue's lock keeps a slow hash from holding up other threads. */
void td_suspects_prepare(const td_suspects *suspects, td_job *job);
/* Updates the count of unfinished lookalikes: `change` is 1 when the job is admitted, and -1 when it ends. */
void td_suspects_count(td_suspects *suspects, td_job *job, int change);

/* Records that `device` failed while running the job. If the event is now banned, returns the first device
 * that failed under it; otherwise returns NULL. */
const td_device *td_suspects_blame(td_suspects *suspects, td_job *job, const td_device *device,
                                   bool was_alone);
/* Records that the job succeeded on a GPU, which lifts the suspicion from the same request unless it is
 * banned. */
void td_suspects_clear(td_suspects *suspects, td_job *job);
/* Fails with TD_INTERNAL, in `job->event.error`, if the job's event is banned. */
td_code td_suspects_refuse_banned(const td_suspects *suspects, td_job *job);

/* Whether a batch on a GPU has run so much longer than expected that the GPU may have hung. */
bool td_suspects_is_stalled(const td_suspects *suspects, const td_batch *batch, int64_t now_us);
/* Returns the GPU that is running an unproven copy of the job's event, which is the only GPU where the job
 * may join a batch. Returns NULL if the job may go anywhere. */
td_executor *td_suspects_confine(const td_suspects *suspects, td_job *job);
/* Whether the job must stay out of ordinary batches on `executor`, because its event is a suspect, is
 * confined to another GPU, or is in a batch that is overdue. A NULL executor asks whether any GPU is barred
 * to it. */
bool td_suspects_doubt(const td_suspects *suspects, td_job *job, const td_executor *executor, int64_t now_us);
/* Whether the job must not start even alone, because a copy that is running will show if the event is
 * safe. */
bool td_suspects_await_verdict(const td_suspects *suspects, td_job *job, int64_t now_us);

#endif
