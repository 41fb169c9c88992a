/* All that computes: the models, the devices, their queue and their workers; and the thread that reloads and
 * probes. */
#ifndef TD_SERVER_RUNTIME_REPOSITORY_H
#define TD_SERVER_RUNTIME_REPOSITORY_H

#include "common/slab.h"
#include "server/options.h"
#include "server/runtime/catalog.h"
#include "server/schedule/queue.h"

typedef struct td_repository td_repository;

typedef struct {
    td_loss_handler *on_loss;
    /* Called on the reloading thread after each reload, whether or not it worked. */
    void (*on_reloaded)(void);
} td_repository_handlers;

/* Loads the models, opens and checks the devices, and starts the workers. The options must outlive it. Close
 * it even after a failure. */
td_code td_repository_open(const td_options *options, const td_repository_handlers *handlers,
                           td_repository **repository, td_error *error);
/* No catalog may still be in use. False if a hung device's threads made that impossible: then the process can
 * only call _exit. Accepts NULL. */
bool td_repository_close(td_repository *repository);

td_queue *td_repository_queue(const td_repository *repository);
/* Where the tensors of requests are best kept. NULL if no GPU serves, or nothing could be pinned. */
td_slab *td_repository_pinned(const td_repository *repository);
/* Queues a job, as td_workers_submit does. */
bool td_repository_submit(const td_repository *repository, td_job *job);
/* The current models, which stay loaded until td_catalog_release. */
const td_catalog *td_repository_acquire(td_repository *repository);

/* Starts reading the models again. Requests go on meanwhile. `stale` is NULL, or a literal that names
 * something else that this reload could not renew. */
void td_repository_reload(td_repository *repository, const char *stale);
/* How many reloads have left nothing stale, and how many have. */
void td_repository_reloads(td_repository *repository, uint64_t *succeeded, uint64_t *failed);

#endif
