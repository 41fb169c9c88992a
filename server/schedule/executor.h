/* An executor is the schedule's record of one device: the batch on each of its lanes, whether it has failed,
 * and when it should be done. Nothing here touches the device. Times are in microseconds. */
#ifndef TD_SERVER_SCHEDULE_EXECUTOR_H
#define TD_SERVER_SCHEDULE_EXECUTOR_H

#include "server/schedule/waitlist.h"

typedef struct td_executor td_executor;

/* The jobs that one lane is running together. Each lane has one td_batch, and is idle while `count` is 0. */
typedef struct td_batch {
    td_executor *executor;
    size_t lane;           /* the lane's number among the lanes of all devices */
    td_waitlist *waitlist; /* of the model that all the jobs are for */
    td_job **jobs;
    size_t count;
    int64_t rows;       /* of all the jobs */
    int64_t started_us; /* moved later by any time for which the process was suspended, as by SIGSTOP */
    bool alone;         /* the batch is one rerun, and the device's other lanes stay idle until it ends */
    bool needs_probe;   /* the GPU has yet to be probed, and until then a fault is not blamed on this batch */
    bool slow;          /* the batch is one event that is expected to take longer than max_batch_us */
    double expected_us; /* the time that the batch should take with the device to itself */
    double clock_at_start_us; /* the executor's `clock_us` when the batch began */
    SLIST_ENTRY(td_batch) link;
} td_batch;

struct td_executor {
    td_device *device;
    size_t index;               /* the device's place among the daemon's devices */
    td_batch *batches;          /* one for each of the device's lanes */
    int busy_lanes, slow_lanes; /* the lanes that have a batch, and those whose batch is `slow` */
    bool exclusive;             /* a batch that is `alone` is running */

    td_error fault; /* why the device no longer serves; its code is TD_OK while it does */
    bool is_wrong;  /* the device has given a wrong answer, so batches that end later are not trusted */
    bool hung;      /* a thread is stuck in a call to the device, and has been abandoned */

    /* A clock that advances by the device time that each running batch receives. Batches on a GPU share it,
     * so there the clock runs at 1 / busy_lanes of real time. */
    double clock_us;
    int64_t clock_read_us;            /* the real time at which `clock_us` was last advanced */
    uint64_t events_run, batches_run; /* since the daemon started */
    int64_t busy_us;                  /* the total time for which any lane had a batch */
    int64_t idle_us;                  /* the time since the last batch ended */
};

/* The executors of all the daemon's devices. They point into this struct, so it must not be moved. */
typedef struct {
    td_executor items[TD_MAX_DEVICES];
    size_t count, up;          /* all devices, and those that have not failed */
    size_t gpu_count, gpus_up; /* the same two counts for the GPUs alone */
    td_batch *batches;         /* one for each lane of each device, by the lane's number */
    size_t lane_count;
} td_executors;

/* Makes an idle executor for each device, with room for `max_batch` jobs on each lane. The devices must
 * outlive the executors. Call td_executors_release even after a failure. */
td_code td_executors_init(td_executors *executors, const td_devices *devices, size_t max_batch,
                          td_error *error);
void td_executors_release(td_executors *executors);

/* Whether the device still serves. One that has failed never serves again. */
static inline bool td_executor_is_up(const td_executor *executor)
{
    return executor->fault.code == TD_OK;
}

/* Returns how many batches the device runs at once without slowing any: one for each lane of a CPU, but one
 * in all for a GPU, whose lanes share its speed. */
static inline int td_executor_parallelism(const td_executor *executor)
{
    return executor->device->is_cpu ? executor->device->lanes : 1;
}

/* Returns how many times longer a batch takes with every lane in use than with the device to itself. */
static inline int td_executor_slowdown(const td_executor *executor)
{
    return executor->device->lanes / td_executor_parallelism(executor);
}

/* Brings the executor's `clock_us`, `busy_us` and `idle_us` up to `now_us`. */
void td_executor_tick(td_executor *executor, int64_t now_us);
/* Returns the time that the device should need to finish its running batches. A batch that is overdue by some
 * time is expected to need that time again. */
double td_executor_backlog_us(td_executor *executor, int64_t now_us);
/* Returns the time by which the running batches would delay a new one: none if the device has parallelism to
 * spare, and otherwise its whole backlog. */
double td_executor_delay_us(td_executor *executor, int64_t now_us);
/* Returns the empty batch of an idle lane, or NULL if the device can start nothing. It picks the first idle
 * lane, so that under a light load the others stay idle and free their memory. */
td_batch *td_executor_idle_lane(const td_executor *executor);

/* Marks a batch as running, once its `jobs` and `count` have been filled in. */
void td_batch_begin(td_batch *batch, int64_t now_us);
/* Makes the batch's lane idle. Returns the time that the batch would have taken with the device to itself. */
double td_batch_end(td_batch *batch, int64_t now_us);

#endif
