/* A worker is the thread that runs one lane's batches, which it takes from the queue. */
#ifndef TD_SERVER_RUNTIME_WORKERS_H
#define TD_SERVER_RUNTIME_WORKERS_H

#include "server/runtime/fleet.h"
#include "server/schedule/queue.h"

typedef struct {
    struct td_worker *workers; /* by the lane's number among the lanes of all devices */
    size_t count;
} td_workers;

/* Starts a worker for each lane of the fleet. A worker frees its lane's memory after `idle_us` without a
 * batch, or never if that is 0. Call td_workers_stop even after a failure. */
td_code td_workers_start(const td_fleet *fleet, td_queue *queue, int64_t idle_us, td_workers *workers,
                         td_error *error);
/* Waits for the workers to end, which they do once the queue is closed. Accepts a zeroed td_workers. */
void td_workers_stop(td_workers *workers);
/* Detaches the workers. Call it instead of td_workers_stop if a device has hung, as its workers never end. */
void td_workers_abandon(const td_workers *workers);
/* Submits a job to the workers' queue. Returns true if it was queued, so that its `on_done` will be called.
 * Returns false if it has already ended: it was refused, or was so small that it ran on this thread. */
bool td_workers_submit(const td_workers *workers, td_job *job);

#endif
