/* The policy: which events may wait, which run next and where, and what becomes of those that fail. It has no
 * threads and reads no clock, so tests can replay any order of events. See docs/reference/scheduling.md.
 */
#ifndef TD_SERVER_SCHEDULE_SCHEDULE_H
#define TD_SERVER_SCHEDULE_SCHEDULE_H

#include <stdatomic.h>

#include "server/schedule/station.h"
#include "src/core/instance.h"

typedef struct {
    size_t max_events, max_bytes, max_batch;
    int64_t batch_delay_us; /* how long an event may wait for its batch to fill */
    int64_t max_batch_us;   /* how long a batch of several events should take, at most */
    int64_t timeout_us;     /* after which a batch on a GPU counts as hung */
} td_schedule_settings;

/* An event that was running on a device when that failed. It outlives the request, which may be sent again.
 */
typedef struct {
    uint64_t glance, event_digest, work_digest;
    const td_device *device;
    bool was_alone; /* on a device that had just passed a probe */
} td_suspect;

/* How requests with one claim have lately fared at a full queue. */
typedef struct {
    uint64_t claim;
    int64_t refused_until_us, welcome_until_us;
    unsigned turned_away;
} td_claim_record;

enum { TD_CLAIM_RECORDS = 1024, TD_GLANCE_BUCKETS = 16384, TD_HARMLESS_RECORDS = 8192 };

typedef struct {
    td_schedule_settings settings;
    td_station stations[TD_MAX_DEVICES];
    size_t station_count, stations_up, lane_count;
    size_t gpu_count, gpus_up;
    td_batch *batches;

    TAILQ_HEAD(, td_line) lines; /* those with jobs waiting */
    td_job_list reruns;          /* jobs that wait to run again, alone */
    size_t waiting;              /* in lines */
    size_t bytes;                /* of every job that has not ended */
    td_error closed;             /* why jobs are refused, if they are */
    td_suspect *suspects; /* with room for a full batch from each lane, since a device fails only once */
    size_t suspect_count;
    _Atomic uint32_t lookalikes[TD_GLANCE_BUCKETS]; /* jobs that have not ended, by their glance */
    uint64_t harmless[TD_HARMLESS_RECORDS];         /* the work digests of copies that succeeded on a GPU */
    td_claim_record claims[TD_CLAIM_RECORDS];

    /* The results of each call, which the caller takes away. */
    td_job_list ended;
    SLIST_HEAD(, td_batch) started;

    int64_t next_deadline_us, next_timeout_us; /* no later than the real ones */
    int64_t reconsider_us;
    double turn_us; /* how far the lines' clock has come */
    uint64_t round;
    bool reruns_grew;
    int batches_since_low_priority;
    const void *quick_line; /* the last to start a batch that was not slow, and when */
    int64_t quick_at_us;
} td_schedule;

/* Release it even after a failure. */
td_code td_schedule_init(td_schedule *schedule, const td_schedule_settings *settings,
                         const td_devices *devices, td_error *error);
void td_schedule_release(td_schedule *schedule);

/* Refuses a job of `bytes` by its `claim` alone, if td_schedule_admit would most likely refuse it. */
td_code td_schedule_screen(td_schedule *schedule, const td_job *job, size_t bytes, int64_t now_us,
                           td_error *error);
/* Adds a job, perhaps ending others to make room; or refuses it, in `job->event.error`. */
td_code td_schedule_admit(td_schedule *schedule, td_job *job, int64_t now_us);
/* Ends a job that is waiting. One that is running is not run again. */
void td_schedule_cancel(td_schedule *schedule, td_job *job);
/* Refuses the jobs that are waiting and any that come later. The first reason stands. */
void td_schedule_close(td_schedule *schedule, const char *reason);

/* In lines or to run again, for any version of a model. */
size_t td_schedule_waiting(const td_schedule *schedule, const char *model_name);

/* Takes back a batch whose events have their outputs or their errors. */
void td_schedule_finish(td_schedule *schedule, td_batch *batch, const td_run_report *report, int64_t now_us);
/* Takes a device out of the pool. If it is `hung`, its batches are taken back unfinished. */
void td_schedule_lose(td_schedule *schedule, td_station *station, const td_error *fault, bool hung,
                      int64_t now_us);
/* After td_schedule_close: takes back every batch unfinished, and refuses its jobs. */
void td_schedule_give_up(td_schedule *schedule, int64_t now_us);

/* Call it after any of the above, and at the time that it returns. It ends jobs whose deadline has passed,
 * notices hung devices, and starts what can start. */
int64_t td_schedule_advance(td_schedule *schedule, int64_t now_us);

/* Shared by the schedule's own files. */

/* False if memory has run out. */
bool td_schedule_enqueue(td_schedule *schedule, td_job *job);
/* Takes a job out of its line, or out of the reruns. */
void td_schedule_withdraw(td_schedule *schedule, td_job *job);
/* Ends a job that is neither waiting nor running. */
void td_schedule_end(td_schedule *schedule, td_job *job);
void td_schedule_start(td_schedule *schedule, td_batch *batch, int64_t now_us);
/* Moves a waiting job to the reruns if it must not join a batch on the station. */
bool td_schedule_set_aside(td_schedule *schedule, td_job *job, const td_station *station, int64_t now_us);
/* Has td_schedule_find_hangs called in time for a batch on a GPU. */
void td_schedule_watch(td_schedule *schedule, const td_batch *batch, int64_t now_us);
void td_schedule_find_hangs(td_schedule *schedule, int64_t now_us);
/* Returns the device that must be left to fall idle for the next rerun, or NULL. */
const td_station *td_schedule_start_reruns(td_schedule *schedule, int64_t now_us);
void td_schedule_start_batches(td_schedule *schedule, const td_station *held, int64_t now_us);

#endif
