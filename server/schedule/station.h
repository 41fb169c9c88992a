/* A device as the schedule sees it: its lanes, what they are running, and when it will be done. */
#ifndef TD_SERVER_SCHEDULE_STATION_H
#define TD_SERVER_SCHEDULE_STATION_H

#include "server/schedule/line.h"

typedef struct td_station td_station;

/* What one lane is running. It is idle if `count` is 0. */
typedef struct td_batch {
    td_station *station;
    size_t lane; /* counted across all devices */
    td_line *line;
    td_job **jobs;
    size_t count;
    int64_t rows;
    int64_t started_us; /* moved on by the time for which the process has been suspended */
    bool alone;         /* one event, with the device to itself */
    bool needs_probe;   /* until the device has passed one, a fault is not this batch's doing */
    bool slow;          /* one event, expected to outlast max_batch_us */
    double expected_us, clock_at_start_us;
    SLIST_ENTRY(td_batch) link;
} td_batch;

struct td_station {
    td_device *device;
    size_t index;
    td_batch *batches; /* one for each lane */
    int busy_lanes, slow_lanes;
    bool exclusive; /* a batch has it alone */

    td_error fault; /* why it has left the pool, if it has */
    bool is_wrong;  /* it has given a wrong answer, so none of its others is believed */
    bool hung;      /* a thread that uses it was given up on */

    /* Times each batch. Those on a GPU share it, so there it runs at 1 / busy_lanes. */
    double clock_us;
    int64_t clock_read_us;
    uint64_t events_run, batches_run;
    int64_t busy_us, idle_us; /* in all; and since its last batch */
};

static inline bool td_station_is_up(const td_station *station)
{
    return station->fault.code == TD_OK;
}

/* How many batches it runs at once without slowing any. */
static inline int td_station_width(const td_station *station)
{
    return station->device->is_cpu ? station->device->lanes : 1;
}

/* How many times longer a batch takes with every lane in use than alone. */
static inline int td_station_crowding(const td_station *station)
{
    return station->device->lanes / td_station_width(station);
}

/* Brings `clock_us`, `busy_us` and `idle_us` up to date. */
void td_station_tick(td_station *station, int64_t now_us);
/* The device time that its batches still need. One that is overdue is expected to need as long again. */
double td_station_backlog_us(td_station *station, int64_t now_us);
/* How much of that would delay one more batch. */
double td_station_delay_us(td_station *station, int64_t now_us);
/* The first, so that under a light load the others stay idle and free their memory. NULL if there is none. */
td_batch *td_station_idle_lane(const td_station *station);

/* Starts the jobs that have been put in an idle lane's batch. */
void td_batch_begin(td_batch *batch, int64_t now_us);
/* Makes the lane idle, and returns the time that the batch would have taken alone. */
double td_batch_end(td_batch *batch, int64_t now_us);

#endif
