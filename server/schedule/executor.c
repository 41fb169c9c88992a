#include "server/schedule/executor.h"

#include <math.h>
#include <stdlib.h>

td_code td_executors_init(td_executors *executors, const td_devices *devices, size_t max_batch,
                          td_error *error)
{
    *executors = (td_executors){.count = devices->count, .up = devices->count};
    executors->batches = calloc(td_devices_lanes(devices), sizeof *executors->batches);
    if (!executors->batches)
        return td_fail_memory(error);
    for (size_t i = 0; i < devices->count; i++) {
        td_executor *executor = &executors->items[i];
        *executor = (td_executor){devices->devices[i], i, &executors->batches[executors->lane_count]};
        executors->gpus_up = executors->gpu_count += !executor->device->is_cpu;
        for (int lane = 0; lane < executor->device->lanes; lane++) {
            td_job **jobs = calloc(max_batch, sizeof(td_job *));
            if (!jobs)
                return td_fail_memory(error);
            executor->batches[lane] = (td_batch){executor, executors->lane_count++, .jobs = jobs};
        }
    }
    return TD_OK;
}

void td_executors_release(td_executors *executors)
{
    for (size_t i = 0; i < executors->lane_count; i++)
        free(executors->batches[i].jobs);
    free(executors->batches);
}

void td_executor_tick(td_executor *executor, int64_t now_us)
{
    if (executor->busy_lanes > 0) {
        const int turns = TD_CEIL_DIV(executor->busy_lanes, td_executor_parallelism(executor));
        executor->clock_us += (double)(now_us - executor->clock_read_us) / turns;
        executor->busy_us += now_us - executor->clock_read_us;
    } else if (executor->clock_read_us > 0) {
        executor->idle_us += now_us - executor->clock_read_us;
    }
    executor->clock_read_us = now_us;
}

double td_executor_backlog_us(td_executor *executor, int64_t now_us)
{
    td_executor_tick(executor, now_us);
    double backlog_us = 0;
    for (int i = 0; i < executor->device->lanes; i++) {
        const td_batch *batch = &executor->batches[i];
        if (batch->count > 0)
            backlog_us += fabs(batch->expected_us - (executor->clock_us - batch->clock_at_start_us));
    }
    return backlog_us / td_executor_parallelism(executor);
}

double td_executor_delay_us(td_executor *executor, int64_t now_us)
{
    return executor->busy_lanes < td_executor_parallelism(executor) && !executor->exclusive
               ? 0
               : td_executor_backlog_us(executor, now_us);
}

td_batch *td_executor_idle_lane(const td_executor *executor)
{
    if (executor->exclusive || !td_executor_is_up(executor))
        return NULL;
    for (int i = 0; i < executor->device->lanes; i++)
        if (executor->batches[i].count == 0)
            return &executor->batches[i];
    return NULL;
}

void td_batch_begin(td_batch *batch, int64_t now_us)
{
    td_executor *executor = batch->executor;
    td_executor_tick(executor, now_us);
    executor->busy_lanes++;
    executor->idle_us = 0;
    executor->slow_lanes += batch->slow;
    executor->exclusive = batch->alone;

    batch->waitlist = batch->jobs[0]->waitlist;
    batch->waitlist->running += batch->count;
    batch->rows = 0;
    for (size_t i = 0; i < batch->count; i++) {
        td_job *job = batch->jobs[i];
        batch->rows += td_job_rows(job);
        job->started_us = now_us;
        job->batch_size = batch->count;
        job->leads_batch = i == 0;
        job->device = executor->device->name;
    }
    batch->started_us = now_us;
    batch->clock_at_start_us = executor->clock_us;
    batch->expected_us = td_pace_us_per_row(&batch->waitlist->paces[executor->index]) * (double)batch->rows;
}

double td_batch_end(td_batch *batch, int64_t now_us)
{
    td_executor *executor = batch->executor;
    td_executor_tick(executor, now_us);
    executor->busy_lanes--;
    executor->slow_lanes -= batch->slow;
    executor->exclusive = false;
    executor->batches_run++;
    executor->events_run += batch->count;
    for (size_t i = 0; i < batch->count; i++)
        batch->jobs[i]->finished_us = now_us;
    batch->waitlist->running -= batch->count;
    batch->count = 0;
    batch->alone = batch->needs_probe = batch->slow = false;
    return executor->clock_us - batch->clock_at_start_us;
}
