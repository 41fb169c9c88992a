/* The models that are served at one moment. A reload makes a new catalog, which shares the unchanged ones. */
#ifndef TD_SERVER_RUNTIME_CATALOG_H
#define TD_SERVER_RUNTIME_CATALOG_H

#include <stdatomic.h>

#include "server/schedule/line.h"
#include "src/core/instance.h"

/* One version of a model, resident on every device that was up when it was loaded. */
typedef struct {
    td_line line;
    td_model *model;
    td_instance *instances[TD_MAX_DEVICES];
    _Atomic int64_t check_due_us[TD_MAX_DEVICES]; /* when each is next to repeat its start-up event */
    int catalogs;                                 /* that hold it */
    bool kept_for_ever;                           /* because a thread that was given up on may use it */
} td_served;

static inline td_served *td_served_of(td_line *line)
{
    return (td_served *)((char *)line - offsetof(td_served, line));
}

/* Its models never change, so any thread may read it. */
typedef struct td_catalog {
    td_model **models;  /* by name */
    td_served **served; /* likewise */
    size_t model_count;
    atomic_int users;
    SLIST_ENTRY(td_catalog) link;
} td_catalog;

typedef struct {
    /* Makes a new model resident, or says why it cannot be. May be NULL. */
    td_code (*place)(void *context, td_served *served, td_error *error);
    /* Frees the instances of a model that no catalog holds any more. */
    void (*evict)(void *context, td_served *served);
    void *context;
} td_catalog_hooks;

/* Loads every model in the folder. With no `previous` catalog, a broken one is an error. With one, it is
 * logged and counted in `*failures`, and the previous version stays. Only one thread may read and free
 * catalogs. */
td_code td_catalog_read(const char *models_dir, const td_catalog *previous, const td_catalog_hooks *hooks,
                        td_catalog **catalog, int *failures, td_error *error);
/* Accepts NULL. */
void td_catalog_free(td_catalog *catalog, const td_catalog_hooks *hooks);

/* The index of a model. A failure lists the models that there are. */
td_code td_catalog_find(const td_catalog *catalog, const char *name, size_t *index, td_error *error);
/* Ends the use that td_repository_acquire began. Accepts NULL. */
void td_catalog_release(const td_catalog *catalog);

#endif
