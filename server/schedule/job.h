/* A job is one request's event, from when it is queued until it has its outputs or its error. */
#ifndef TD_SERVER_SCHEDULE_JOB_H
#define TD_SERVER_SCHEDULE_JOB_H

#include <sys/queue.h>

#include "proto/clock.h"
#include "src/core/event.h"
#include "src/device/device.h"

enum { TD_DEFAULT_PRIORITY = 5 };

typedef struct td_job td_job;
typedef struct td_waitlist td_waitlist;

/* The submitter owns the job, zeroes it, and fills in the first group of members. Times are in microseconds,
 * on the clock of td_now_us. */
struct td_job {
    td_event event;
    td_waitlist *waitlist; /* the waitlist of the model that is to run the event */
    size_t bytes;          /* the memory that the request holds, which counts towards max_queue_mib */
    int64_t deadline_us;   /* when the client stops waiting, or TD_NEVER */
    uint64_t priority;     /* 1 is the highest; 0 stands for TD_DEFAULT_PRIORITY */
    uint64_t client;       /* a hash of the client's address and token; clients take turns by it */
    /* A hash of the client and the URL's path. Both are known before the body is read, so a full queue can
     * refuse a sender that it has just refused without reading its next body. */
    uint64_t sender;
    /* Called when the job starts to wait. The queue's lock is held, so this always precedes `on_done`. */
    void (*on_queued)(td_job *job);
    /* Called once after `on_queued`, when the event has its outputs or its error. It runs on the queue's
     * timer thread or on a worker, with no lock held. */
    void (*on_done)(td_job *job);

    /* The schedule sets this group by the time of `on_done`. All but `queued_us` describe the job's last run,
     * and are zero if it never ran. */
    int64_t queued_us, started_us, finished_us;
    size_t batch_size;  /* the number of events in the job's batch */
    bool leads_batch;   /* true for one job of each batch, so that metrics count the batch once */
    const char *device; /* the name of the device that ran the job */
    bool inputs_in_use; /* a hung thread may still read the event's inputs, so they must never be freed */

    /* Only the schedule uses this group. */
    struct td_flow *flow; /* the flow that holds the job while it is in its waitlist; otherwise NULL */
    bool awaits_rerun;    /* the job is in the schedule's list of reruns */
    bool cancelled;       /* the client has gone, so the job must not start again */
    bool set_aside;       /* the job joined the reruns only because a copy of its event is under suspicion */
    uint64_t quick_digest, event_digest, request_digest; /* identity.h fills these on first use; 0 before */
    const td_device *failed_device; /* the device that failed while it ran this job, or NULL */
    uint64_t too_large_for;         /* bit N is set if device N has too little memory for the event */
    size_t needed_bytes;            /* the most working memory that a device's budget has refused the event */
    bool met_shortage;              /* a device ran out of memory for the event, though within its budget */
    TAILQ_ENTRY(td_job) link;       /* in one list at a time: a flow, the reruns or the ended jobs */
};

typedef TAILQ_HEAD(td_job_list, td_job) td_job_list;

/* Returns the rows (hits, or nodes and edges) by which the job's time is estimated. An empty event counts as
 * one row, so that a time per row is always defined. */
static inline int64_t td_job_rows(const td_job *job)
{
    return TD_MAX(job->event.rows, 1);
}

#endif
