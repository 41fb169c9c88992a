/* The repository owns everything that computes: the models, the devices, the queue and the workers. Its own
 * thread reloads the models and probes idle GPUs. Any thread may use an open repository. */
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

/* Loads the models, opens and checks the devices, and starts the threads. The options must outlive the
 * repository. Call td_repository_close even after a failure. */
td_code td_repository_open(const td_options *options, const td_repository_handlers *handlers,
                           td_repository **repository, td_error *error);
/* Stops the threads and frees everything. No catalog may still be in use. Returns false if a thread is stuck
 * on a hung device: the process must then end with _exit, as exit handlers would hang too. Accepts NULL. */
bool td_repository_close(td_repository *repository);

/* Returns the repository's queue, which lasts until td_repository_close. */
td_queue *td_repository_queue(const td_repository *repository);
/* Returns the pinned memory in which requests should keep their tensors, or NULL if there is none. */
td_slab *td_repository_pinned(const td_repository *repository);
/* Submits a job. Returns true if it was queued, so that its `on_done` will be called. Returns false if it has
 * already ended: it was refused, or was so small that it ran on this thread. */
bool td_repository_submit(const td_repository *repository, td_job *job);
/* Returns the current catalog, whose models stay loaded until td_catalog_release. */
const td_catalog *td_repository_acquire(td_repository *repository);

/* Asks for the models to be read again, and returns at once. `stale` is NULL, or a string literal such as
 * "tokens" that names something else that could not be renewed; the reload is then reported as failed. */
void td_repository_reload(td_repository *repository, const char *stale);
/* Counts the reloads that renewed everything, and those that did not. */
void td_repository_reloads(td_repository *repository, uint64_t *succeeded, uint64_t *failed);

#endif
