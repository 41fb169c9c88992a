#include "server/runtime/repository.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "server/runtime/workers.h"
#include "server/telemetry/log.h"
#include "server/timeouts.h"

enum {
    FREE_RETRY_US = 100 * TD_US_PER_MS, /* between tries to free old catalogs that requests still hold */
    PROBE_US = TD_US_PER_S,             /* between probes of an idle GPU */
    CLOSING_US = 10 * TD_US_PER_S,      /* after which a shutdown assumes that a device has hung */
};

/* Old models are freed by the reloading thread, not by the request that was the last to use them, because
 * freeing a GPU's memory waits for that GPU. */
struct td_repository {
    const td_options *options;
    td_repository_handlers handlers;
    td_catalog_hooks hooks;
    td_fleet fleet;
    td_queue *queue;
    td_workers workers;
    SLIST_HEAD(, td_catalog) retired; /* old catalogs, which requests may still hold */
    pthread_t reloader;
    bool reloader_runs;

    pthread_mutex_t lock; /* guards all the members below */
    pthread_cond_t reloader_wanted;
    td_catalog *current;
    bool reload_wanted, closing;
    const char *stale; /* the argument of the latest td_repository_reload */
    uint64_t reloads_succeeded, reloads_failed;
};

static td_device_state state_of(const td_repository *self, size_t device)
{
    td_queue_state state;
    if (!self->queue)
        return (td_device_state){.up = true};
    td_queue_observe(self->queue, &state);
    return state.devices[device];
}

static bool lose_if_hung(const td_repository *self, size_t device, td_code code, const td_error *error)
{
    if (code == TD_DEADLINE_EXCEEDED && self->queue)
        td_queue_lose(self->queue, device, error, true);
    return code == TD_DEADLINE_EXCEEDED;
}

static bool still_works(const td_repository *self, size_t device, int64_t timeout_us)
{
    if (!state_of(self, device).up)
        return false;
    td_error fault;
    const td_code code = td_fleet_probe(&self->fleet, device, timeout_us, &fault);
    if (code == TD_INTERNAL)
        td_queue_lose(self->queue, device, &fault, false);
    return code != TD_INTERNAL && !lose_if_hung(self, device, code, &fault);
}

/* A GPU that fails while it is idle would otherwise go unnoticed until an event was sent to it. */
static void probe_idle_gpus(const td_repository *self)
{
    for (size_t device = 0; device < self->fleet.devices.count; device++)
        if (!self->fleet.devices.devices[device]->is_cpu && state_of(self, device).idle_us >= PROBE_US)
            still_works(self, device, self->fleet.timeout_us);
}

/* Stops at the first device that fails, in case the model is what brought it down. */
static td_code place_everywhere(void *context, td_served_model *served, td_error *error)
{
    const td_repository *self = context;
    for (size_t device = 0; device < self->fleet.devices.count; device++) {
        const td_code code = still_works(self, device, self->fleet.loading_timeout_us)
                                 ? td_fleet_place(&self->fleet, device, served, error)
                                 : TD_OK;
        if (code == TD_OK)
            continue;
        if (!lose_if_hung(self, device, code, error))
            still_works(self, device, self->fleet.loading_timeout_us);
        return code;
    }
    return TD_OK;
}

static void evict_everywhere(void *context, td_served_model *served)
{
    const td_repository *self = context;
    for (size_t device = 0; device < self->fleet.devices.count; device++) {
        td_error error;
        if (!state_of(self, device).hung)
            lose_if_hung(self, device, td_fleet_evict(&self->fleet, device, served, &error), &error);
        else if (served->instances[device])
            served->kept_for_ever = true;
    }
}

static void free_unused_catalogs(td_repository *self)
{
    for (td_catalog **link = &SLIST_FIRST(&self->retired); *link;) {
        td_catalog *catalog = *link;
        if (catalog->users > 0) {
            link = &SLIST_NEXT(catalog, link);
        } else {
            *link = SLIST_NEXT(catalog, link);
            td_catalog_free(catalog, &self->hooks);
            malloc_trim(0); /* the next model seldom fits the holes that this one leaves */
        }
    }
}

static void reload(td_repository *self, const char *stale)
{
    td_catalog *fresh = NULL;
    td_error error;
    int failures = 0;
    const td_code code =
        td_catalog_read(self->options->models, self->current, &self->hooks, &fresh, &failures, &error);
    const bool complete = code == TD_OK && failures == 0 && !stale;
    pthread_mutex_lock(&self->lock);
    if (code == TD_OK) {
        SLIST_INSERT_HEAD(&self->retired, self->current, link);
        self->current = fresh;
    }
    self->reloads_succeeded += complete;
    self->reloads_failed += !complete;
    pthread_mutex_unlock(&self->lock);

    if (code != TD_OK)
        td_log("reload ended: failed, and the old models still serve: %s", error.message);
    else
        td_log("reload ended: %s%zu models serve, and %d could not be loaded%s%s",
               complete ? "" : "failed: ", fresh->model_count, failures, stale ? "; keeping the old " : "",
               stale ? stale : "");
    self->handlers.on_reloaded();
}

static void *reload_when_asked(void *argument)
{
    td_repository *self = argument;
    int64_t probe_at_us = 0;
    pthread_mutex_lock(&self->lock);
    while (!self->closing) {
        if (!self->reload_wanted)
            td_wait_until(&self->reloader_wanted, &self->lock,
                          SLIST_EMPTY(&self->retired) ? probe_at_us : td_now_us() + FREE_RETRY_US);
        const bool wanted = self->reload_wanted;
        const char *stale = self->stale;
        self->reload_wanted = false;
        pthread_mutex_unlock(&self->lock);
        free_unused_catalogs(self);
        if (wanted)
            reload(self, stale);
        if (td_now_us() >= probe_at_us) {
            probe_idle_gpus(self);
            probe_at_us = td_now_us() + PROBE_US;
        }
        pthread_mutex_lock(&self->lock);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static td_code start_threads(td_repository *self, td_error *error)
{
    const td_options *options = self->options;
    const td_schedule_settings settings = {
        .max_events = (size_t)options->max_queue_events,
        .max_bytes = TD_MIB(options->max_queue_mib),
        .max_batch = (size_t)options->max_batch_events,
        .batch_delay_us = options->batch_delay_us,
        .max_batch_us = (int64_t)options->max_batch_ms * TD_US_PER_MS,
        .timeout_us = self->fleet.timeout_us,
    };
    TD_TRY(td_queue_create(&settings, &self->fleet.devices, self->handlers.on_loss, &self->queue, error));
    TD_TRY(td_workers_start(&self->fleet, self->queue, (int64_t)options->idle_release_s * TD_US_PER_S,
                            &self->workers, error));
    const int failure = pthread_create(&self->reloader, NULL, reload_when_asked, self);
    if (failure)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "cannot start the reloading thread: %s",
                       strerror(failure));
    self->reloader_runs = true;
    return TD_OK;
}

td_code td_repository_open(const td_options *options, const td_repository_handlers *handlers,
                           td_repository **repository, td_error *error)
{
    td_repository *self = *repository = calloc(1, sizeof *self);
    if (!self)
        return td_fail_memory(error);
    self->options = options;
    self->handlers = *handlers;
    self->hooks = (td_catalog_hooks){NULL, evict_everywhere, self}; /* no device is open yet */
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->reloader_wanted, NULL);
    int failures = 0;
    TD_TRY(td_catalog_read(options->models, NULL, &self->hooks, &self->current, &failures, error));
    TD_TRY(td_fleet_open(options, self->current, &self->fleet, error));
    self->hooks.place = place_everywhere;
    return start_threads(self, error);
}

static bool has_hung(const td_repository *self)
{
    for (size_t device = 0; device < self->fleet.devices.count; device++)
        if (state_of(self, device).hung)
            return true;
    return td_a_thread_was_abandoned();
}

static bool abandon_if_hung(const td_repository *self)
{
    const bool hung = has_hung(self);
    if (hung)
        td_workers_abandon(&self->workers);
    return hung;
}

/* Stops the threads and frees the repository. It clears the pointer at `argument` only if it gets to the end,
 * which a hung device prevents. */
static void *dismantle(void *argument)
{
    td_repository **repository = argument, *self = *repository;
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_signal(&self->reloader_wanted);
    pthread_mutex_unlock(&self->lock);
    if (self->reloader_runs)
        pthread_join(self->reloader, NULL);
    if (abandon_if_hung(self))
        return NULL;
    td_workers_stop(&self->workers);
    free_unused_catalogs(self);
    td_catalog_free(self->current, &self->hooks);
    td_queue_free(self->queue);
    td_fleet_close(&self->fleet);
    pthread_cond_destroy(&self->reloader_wanted);
    pthread_mutex_destroy(&self->lock);
    free(self);
    *repository = NULL;
    return NULL;
}

bool td_repository_close(td_repository *repository)
{
    if (!repository)
        return true;
    if (repository->queue)
        td_queue_close(repository->queue, TD_NEVER);
    td_error error;
    return !abandon_if_hung(repository) &&
           td_run_with_timeout(dismantle, &repository, sizeof(td_repository *), CLOSING_US, &error) ==
               TD_OK &&
           !repository;
}

bool td_repository_submit(const td_repository *repository, td_job *job)
{
    return td_workers_submit(&repository->workers, job);
}

td_queue *td_repository_queue(const td_repository *repository)
{
    return repository->queue;
}

td_slab *td_repository_pinned(const td_repository *repository)
{
    return repository->fleet.pinned;
}

const td_catalog *td_repository_acquire(td_repository *repository)
{
    pthread_mutex_lock(&repository->lock);
    td_catalog *catalog = repository->current;
    catalog->users++;
    pthread_mutex_unlock(&repository->lock);
    return catalog;
}

void td_repository_reload(td_repository *repository, const char *stale)
{
    pthread_mutex_lock(&repository->lock);
    repository->reload_wanted = true;
    repository->stale = stale;
    pthread_cond_signal(&repository->reloader_wanted);
    pthread_mutex_unlock(&repository->lock);
}

void td_repository_reloads(td_repository *repository, uint64_t *succeeded, uint64_t *failed)
{
    pthread_mutex_lock(&repository->lock);
    *succeeded = repository->reloads_succeeded;
    *failed = repository->reloads_failed;
    pthread_mutex_unlock(&repository->lock);
}
