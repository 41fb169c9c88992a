/* One event, from when it is queued until it has its answer. */
#ifndef TD_SERVER_SCHEDULE_JOB_H
#define TD_SERVER_SCHEDULE_JOB_H

#include <sys/queue.h>

#include "proto/clock.h"
#include "src/core/event.h"
#include "src/device/device.h"

enum { TD_DEFAULT_PRIORITY = 5 };

typedef struct td_job td_job;
typedef struct td_line td_line;

/* Start from zeros. Times are by td_now_us. */
struct td_job {
    td_event event;
    td_line *line;       /* of its model */
    size_t bytes;        /* that it holds while it waits */
    int64_t deadline_us; /* or TD_NEVER */
    uint64_t priority;   /* 1 is the highest; 0 stands for TD_DEFAULT_PRIORITY */
    uint64_t client;     /* any number that tells one client from another */
    uint64_t claim;      /* likewise for the client with all else that its headers say of the request */
    /* Called under the queue's lock, so always before `on_done`. */
    void (*on_queued)(td_job *job);
    /* Called once for each job that was queued, when the event has its outputs or its error: on the queue's
     * thread or a worker, with no lock held. */
    void (*on_done)(td_job *job);

    /* Set by the time of `on_done`. All but `queued_us` are of its last run, and zero if it had none. */
    int64_t queued_us, started_us, finished_us;
    size_t batch_size;
    bool leads_batch; /* true of one job in each batch */
    const char *device;
    bool inputs_in_use; /* by a thread that was given up on, and may yet wake: they must never be freed */

    /* The queue's own. */
    struct td_flow *flow; /* while it waits in its line */
    bool awaits_rerun, cancelled;
    bool set_aside; /* among the reruns, only because the same event is in doubt */
    uint64_t glance, event_digest, work_digest; /* see identity.h; 0 until needed */
    const td_device *brought_down;              /* the device that failed under it */
    uint64_t too_large_for;                     /* a bit for each device */
    size_t needed_bytes;                        /* the most that a budget has refused it */
    bool met_shortage;                          /* a device had less memory than its budget */
    TAILQ_ENTRY(td_job) link;
};

typedef TAILQ_HEAD(td_job_list, td_job) td_job_list;

/* The measure of its work. */
static inline int64_t td_job_rows(const td_job *job)
{
    return TD_MAX(job->event.rows, 1);
}

#endif
