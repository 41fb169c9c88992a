#include "server/runtime/workers.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "server/runtime/audit.h"

typedef struct td_worker {
    td_queue *queue;
    const td_fleet *fleet;
    size_t device, number; /* the device's index, and the lane's number among all lanes */
    td_shared_lane *shared;
    int64_t idle_us;
    pthread_t thread;
    td_audit audit; /* guarded by the lane's `in_use` */
} td_worker;

static td_run_report run(td_worker *worker, const td_batch_copy *copy)
{
    if (copy->alone)
        td_fleet_trim(worker->fleet, worker->device, true);
    if (copy->needs_probe) {
        td_run_report probed = {0};
        const td_code code =
            td_fleet_probe(worker->fleet, worker->device, worker->fleet->timeout_us, &probed.fault);
        if (code == TD_INTERNAL || code == TD_DEADLINE_EXCEEDED)
            return probed;
        td_queue_probe_passed(worker->queue, worker->number);
    }
    pthread_mutex_lock(&worker->shared->in_use);
    const td_run_report report =
        td_audit_run(&worker->audit, td_served_model_of(copy->waitlist), worker->device, worker->shared->lane,
                     copy->events, copy->count);
    pthread_mutex_unlock(&worker->shared->in_use);
    if (report.ran_short)
        td_fleet_trim(worker->fleet, worker->device, false);
    return report;
}

static void free_idle_memory(const td_worker *worker)
{
    pthread_mutex_lock(&worker->shared->in_use);
    worker->shared->lane->device->ops->trim(worker->shared->lane);
    pthread_mutex_unlock(&worker->shared->in_use);
    if (worker->shared == worker->fleet->lanes[worker->device]) /* the first lane is the last to fall idle */
        malloc_trim(0);
}

static void *work_until_closed(void *argument)
{
    td_worker *worker = argument;
    td_batch_copy copy;
    for (int64_t idle_at_us = TD_NEVER; td_queue_take(worker->queue, worker->number, idle_at_us, &copy);) {
        if (copy.count > 0) {
            const td_run_report report = run(worker, &copy);
            td_queue_finish(worker->queue, worker->number, &copy, &report);
        } else {
            free_idle_memory(worker);
        }
        idle_at_us = copy.count > 0 && worker->idle_us > 0 ? td_now_us() + worker->idle_us : TD_NEVER;
    }
    return NULL;
}

td_code td_workers_start(const td_fleet *fleet, td_queue *queue, int64_t idle_us, td_workers *workers,
                         td_error *error)
{
    *workers = (td_workers){calloc(td_devices_lanes(&fleet->devices), sizeof(td_worker))};
    if (!workers->workers)
        return td_fail_memory(error);
    for (size_t i = 0; i < fleet->devices.count; i++) {
        for (int lane = 0; lane < fleet->devices.devices[i]->lanes; lane++) {
            td_worker *worker = &workers->workers[workers->count];
            *worker = (td_worker){queue, fleet, i, workers->count, &fleet->lanes[i][lane], idle_us};
            const int failure = pthread_create(&worker->thread, NULL, work_until_closed, worker);
            if (failure)
                return td_fail(error, TD_RESOURCE_EXHAUSTED, "cannot start a worker thread: %s",
                               strerror(failure));
            workers->count++;
        }
    }
    return TD_OK;
}

void td_workers_stop(td_workers *workers)
{
    for (size_t i = 0; i < workers->count; i++)
        pthread_join(workers->workers[i].thread, NULL);
    free(workers->workers);
    *workers = (td_workers){0};
}

void td_workers_abandon(const td_workers *workers)
{
    for (size_t i = 0; i < workers->count; i++)
        pthread_detach(workers->workers[i].thread);
}

bool td_workers_submit(const td_workers *workers, td_job *job)
{
    td_queue *queue = workers->workers->queue;
    td_inline_run inline_run = {0};
    const td_code code = td_queue_submit(queue, job, &inline_run);
    if (inline_run.copy.count == 0)
        return code == TD_OK;
    const td_run_report report = run(&workers->workers[inline_run.lane], &inline_run.copy);
    return !td_queue_finish_inline(queue, &inline_run, job, &report);
}
