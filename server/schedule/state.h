/* The state that the parts of the schedule share, and the steps that move a job from one list to another. A
 * job is in exactly one place: its model's waitlist, the reruns, a running batch, or the ended jobs.
 * schedule.h describes the whole. */
#ifndef TD_SERVER_SCHEDULE_STATE_H
#define TD_SERVER_SCHEDULE_STATE_H

#include "server/schedule/suspects.h"

typedef struct {
    size_t max_events;      /* the most jobs that may be in waitlists */
    size_t max_bytes;       /* the most `bytes` that all unfinished jobs may hold */
    size_t max_batch;       /* the most jobs in one batch */
    int64_t batch_delay_us; /* how long a job may wait for its batch to fill; 0 starts batches at once */
    int64_t max_batch_us;   /* the longest that a batch of several jobs should take */
    int64_t timeout_us;     /* a GPU whose batch takes longer than this counts as hung */
} td_schedule_settings;

/* How one sender (see td_job) has lately fared at a full queue. */
typedef struct {
    uint64_t sender;
    int64_t refused_until_us; /* the sender was refused, so until then its large bodies go unread */
    int64_t welcome_until_us; /* the sender displaced another job, so until then its bodies are read anyway */
    unsigned turned_away;     /* counts the bodies screened while refused, so that a few can be let in */
} td_screen_record;

/* The size of a hash table of senders. A collision forgets a sender, whose next body is then read. */
enum { TD_SCREEN_RECORDS = 1024 };

/* It points into itself, so it must not be moved. Times are in microseconds, on the caller's clock. */
typedef struct {
    td_schedule_settings settings;
    td_executors executors;
    td_suspects suspects;

    TAILQ_HEAD(, td_waitlist) waitlists; /* the waitlists that have jobs */
    td_job_list reruns;                  /* the jobs that wait to have a device to themselves */
    size_t waiting;                      /* the jobs in all waitlists, which excludes the reruns */
    size_t bytes;                        /* the sum of `bytes` over the jobs that have not ended */
    td_error closed;                     /* why all jobs are refused; its code is TD_OK until then */

    /* The schedule's results. The caller acts on both lists and empties them after td_schedule_advance. */
    td_job_list ended;              /* the jobs that now have their outputs or their error */
    SLIST_HEAD(, td_batch) started; /* the batches that their lanes must now run */

    /* td_schedule_advance must be called again by the earliest of these times. */
    int64_t next_deadline_us;   /* no waiting job has a deadline before this */
    int64_t next_hang_check_us; /* when the batches on GPUs must next be checked against the timeout */
    int64_t reconsider_us;      /* when a job that was left waiting may be able to start */

    /* The most device time that any waitlist had been charged when one of its batches started. */
    double fair_clock_us;
    bool reruns_grew; /* a job was set aside while batches were being formed, so the reruns need a new look */

    td_screen_record screened[TD_SCREEN_RECORDS]; /* only admission.c uses this */

    /* Only batches.c uses this group. */
    uint64_t round;                 /* counts the searches for a batch to start */
    int batches_since_low_priority; /* the batches in a row that went ahead of a lower priority */
    const void *quick_waitlist;     /* the last to start a batch that was not slow; it may have been freed */
    int64_t quick_at_us;            /* when that batch started */
} td_schedule;

/* Puts a job in its model's waitlist. Returns false if memory has run out. */
bool td_schedule_enqueue(td_schedule *schedule, td_job *job);
/* Takes a waiting job out of its waitlist, or out of the reruns. */
void td_schedule_withdraw(td_schedule *schedule, td_job *job);
/* Adds a job that is neither waiting nor running to `ended`. Its event must have its outputs or its error. */
void td_schedule_end(td_schedule *schedule, td_job *job);
/* Adds a batch that has been filled with jobs to `started`, and charges its model for the expected time. */
void td_schedule_start_batch(td_schedule *schedule, td_batch *batch, int64_t now_us);
/* Brings `next_hang_check_us` forward, if need be, so that a running batch on a GPU is checked in time. */
void td_schedule_arm_hang_check(td_schedule *schedule, const td_batch *batch, int64_t now_us);

/* Has waiting and future jobs refused with TD_UNAVAILABLE and `reason`. Only the first reason is kept. */
void td_schedule_close(td_schedule *schedule, const char *reason);
/* Counts the jobs that wait for any version of a model, reruns included. */
size_t td_schedule_waiting(const td_schedule *schedule, const char *model_name);

#endif
