/* A catalog is the set of models that are served at one moment. A reload makes a new catalog, which shares
 * the unchanged models with the old one. Requests that began earlier finish with the old catalog. */
#ifndef TD_SERVER_RUNTIME_CATALOG_H
#define TD_SERVER_RUNTIME_CATALOG_H

#include <stdatomic.h>

#include "server/schedule/waitlist.h"
#include "src/core/instance.h"

/* One version of a model, with its waiting jobs and its copy on each device. */
typedef struct {
    td_waitlist waitlist;
    td_model *model;
    td_instance *instances[TD_MAX_DEVICES]; /* by device; NULL for one that had failed before the loading */
    _Atomic int64_t check_due_us[TD_MAX_DEVICES]; /* when each device must next repeat the start-up check */
    int catalogs;                                 /* the number of catalogs that hold this version */
    bool kept_for_ever; /* an abandoned thread may still use the model, so it must never be freed */
} td_served_model;

/* Returns the served model that contains a waitlist. */
static inline td_served_model *td_served_model_of(td_waitlist *waitlist)
{
    return (td_served_model *)((char *)waitlist - offsetof(td_served_model, waitlist));
}

/* A catalog's list of models never changes, so any thread may read it. */
typedef struct td_catalog {
    td_model **models;        /* sorted by name */
    td_served_model **served; /* in the same order as `models` */
    size_t model_count;
    atomic_int users; /* the requests that hold the catalog; it must not be freed while there are any */
    SLIST_ENTRY(td_catalog) link;
} td_catalog;

/* How a catalog puts models on the devices and takes them off. */
typedef struct {
    /* Makes a new model's instances, or fails, which rejects the model. NULL leaves it with none. */
    td_code (*place)(void *context, td_served_model *served, td_error *error);
    /* Frees the instances of a model that no catalog holds any more. */
    void (*evict)(void *context, td_served_model *served);
    void *context;
} td_catalog_hooks;

/* Loads every model in `models_dir` into a new catalog. If `previous` is NULL, a broken model fails the whole
 * call. Otherwise it is logged and counted in `*failures`, and its version in `previous`, if any, goes on
 * serving. Only one thread at a time may make or free catalogs. */
td_code td_catalog_read(const char *models_dir, const td_catalog *previous, const td_catalog_hooks *hooks,
                        td_catalog **catalog, int *failures, td_error *error);
/* Frees a catalog, and the models that no other catalog holds. Accepts NULL. */
void td_catalog_free(td_catalog *catalog, const td_catalog_hooks *hooks);

/* Finds a model's index by its name, or fails with TD_NOT_FOUND and a message that lists the models. */
td_code td_catalog_find(const td_catalog *catalog, const char *name, size_t *index, td_error *error);
/* Lets go of a catalog that td_repository_acquire returned. Accepts NULL. */
void td_catalog_release(const td_catalog *catalog);

#endif
