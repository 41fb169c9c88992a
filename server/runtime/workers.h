/* A thread for each lane of each device, which runs batches from the queue. */
#ifndef TD_SERVER_RUNTIME_WORKERS_H
#define TD_SERVER_RUNTIME_WORKERS_H

#include "server/runtime/fleet.h"
#include "server/schedule/queue.h"

typedef struct {
    struct td_worker *workers;
    size_t count;
} td_workers;

/* A lane frees its memory after `idle_us` without work. Stop them even after a failure. */
td_code td_workers_start(const td_fleet *fleet, td_queue *queue, int64_t idle_us, td_workers *workers,
                         td_error *error);
/* Waits for them to end, which they do once the queue is closed. Accepts zeros. */
void td_workers_stop(td_workers *workers);
/* In its place, if some may never end. */
void td_workers_abandon(const td_workers *workers);
/* True if the job was queued, so `on_done` will be called. Otherwise it has ended already: it was refused, or
 * was so small that it has been run on this thread. */
bool td_workers_submit(const td_workers *workers, td_job *job);

#endif
