/* A thread for each lane of each device, which runs batches from the queue. */
#ifndef TD_SERVER_WORKERS_H
#define TD_SERVER_WORKERS_H

#include "server/catalog.h"
#include "server/queue.h"

typedef struct {
    td_queue *queue;
    struct td_worker *workers;
    size_t count;
} td_workers;

/* Stop them even after a failure. */
td_code td_workers_start(const td_catalog *catalog, td_queue *queue, size_t max_batch, td_workers *workers,
                         td_error *error);
/* Closes the queue, and waits for the batches that are running. Accepts zeros, and may be repeated. */
void td_workers_stop(td_workers *workers);

#endif
