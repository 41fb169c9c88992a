#include "server/workers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct td_worker {
    td_queue *queue;
    const td_placement *placement;
    td_lane *lane;
    td_job **jobs;
    td_event **events;
    pthread_t thread;
    bool started;
} td_worker;

static void *work(void *argument)
{
    const td_worker *worker = argument;
    for (;;) {
        const size_t count = td_queue_take(worker->queue, worker->jobs);
        if (count == 0)
            return NULL;
        for (size_t i = 0; i < count; i++) {
            worker->jobs[i]->device = worker->placement->device->name;
            worker->events[i] = &worker->jobs[i]->event;
        }
        td_instance_run(worker->placement->instances[worker->jobs[0]->model], worker->lane, worker->events,
                        count);
        td_queue_finish(worker->queue, worker->jobs, count);
    }
}

static td_code start(td_worker *worker, size_t max_batch, td_error *error)
{
    worker->jobs = calloc(max_batch, sizeof(td_job *));
    worker->events = calloc(max_batch, sizeof(td_event *));
    if (!worker->jobs || !worker->events)
        return td_fail_memory(error);
    const int failure = pthread_create(&worker->thread, NULL, work, worker);
    if (failure)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "cannot start a worker thread: %s", strerror(failure));
    worker->started = true;
    return TD_OK;
}

td_code td_workers_start(const td_catalog *catalog, td_queue *queue, size_t max_batch, td_workers *workers,
                         td_error *error)
{
    *workers = (td_workers){queue, calloc(td_catalog_lanes(catalog), sizeof(td_worker))};
    if (!workers->workers)
        return td_fail_memory(error);
    for (size_t i = 0; i < catalog->placement_count; i++) {
        for (int lane = 0; lane < catalog->placements[i].device->lanes; lane++) {
            td_worker *worker = &workers->workers[workers->count++];
            *worker = (td_worker){queue, &catalog->placements[i], catalog->placements[i].lanes[lane]};
            TD_TRY(start(worker, max_batch, error));
        }
    }
    return TD_OK;
}

void td_workers_stop(td_workers *workers)
{
    if (workers->queue)
        td_queue_close(workers->queue);
    for (size_t i = 0; i < workers->count; i++) {
        const td_worker *worker = &workers->workers[i];
        if (worker->started)
            pthread_join(worker->thread, NULL);
        free(worker->jobs);
        free(worker->events);
    }
    free(workers->workers);
    *workers = (td_workers){0};
}
