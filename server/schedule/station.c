#include "server/schedule/station.h"

#include <math.h>

void td_station_tick(td_station *station, int64_t now_us)
{
    if (station->busy_lanes > 0) {
        const int turns = TD_CEIL_DIV(station->busy_lanes, td_station_width(station));
        station->clock_us += (double)(now_us - station->clock_read_us) / turns;
        station->busy_us += now_us - station->clock_read_us;
    } else if (station->clock_read_us > 0) {
        station->idle_us += now_us - station->clock_read_us;
    }
    station->clock_read_us = now_us;
}

double td_station_backlog_us(td_station *station, int64_t now_us)
{
    td_station_tick(station, now_us);
    double backlog_us = 0;
    for (int i = 0; i < station->device->lanes; i++) {
        const td_batch *batch = &station->batches[i];
        if (batch->count > 0)
            backlog_us += fabs(batch->expected_us - (station->clock_us - batch->clock_at_start_us));
    }
    return backlog_us / td_station_width(station);
}

double td_station_delay_us(td_station *station, int64_t now_us)
{
    return station->busy_lanes < td_station_width(station) && !station->exclusive
               ? 0
               : td_station_backlog_us(station, now_us);
}

td_batch *td_station_idle_lane(const td_station *station)
{
    if (station->exclusive || !td_station_is_up(station))
        return NULL;
    for (int i = 0; i < station->device->lanes; i++)
        if (station->batches[i].count == 0)
            return &station->batches[i];
    return NULL;
}

void td_batch_begin(td_batch *batch, int64_t now_us)
{
    td_station *station = batch->station;
    td_station_tick(station, now_us);
    station->busy_lanes++;
    station->idle_us = 0;
    station->slow_lanes += batch->slow;
    station->exclusive = batch->alone;

    batch->line = batch->jobs[0]->line;
    batch->line->running += batch->count;
    batch->rows = 0;
    for (size_t i = 0; i < batch->count; i++) {
        td_job *job = batch->jobs[i];
        batch->rows += td_job_rows(job);
        job->started_us = now_us;
        job->batch_size = batch->count;
        job->leads_batch = i == 0;
        job->device = station->device->name;
    }
    batch->started_us = now_us;
    batch->clock_at_start_us = station->clock_us;
    batch->expected_us = td_pace_us_per_row(&batch->line->paces[station->index]) * (double)batch->rows;
}

double td_batch_end(td_batch *batch, int64_t now_us)
{
    td_station *station = batch->station;
    td_station_tick(station, now_us);
    station->busy_lanes--;
    station->slow_lanes -= batch->slow;
    station->exclusive = false;
    station->batches_run++;
    station->events_run += batch->count;
    for (size_t i = 0; i < batch->count; i++)
        batch->jobs[i]->finished_us = now_us;
    batch->line->running -= batch->count;
    batch->count = 0;
    batch->alone = batch->needs_probe = batch->slow = false;
    return station->clock_us - batch->clock_at_start_us;
}
