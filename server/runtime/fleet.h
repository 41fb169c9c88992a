/* The fleet is the daemon's open devices, with their lanes and memory budgets. A `device` argument is an
 * index into `devices`. */
#ifndef TD_SERVER_RUNTIME_FLEET_H
#define TD_SERVER_RUNTIME_FLEET_H

#include <pthread.h>

#include "common/slab.h"
#include "server/options.h"
#include "server/runtime/catalog.h"

/* A lane with a lock, since other threads than its worker run on it or free its memory. A thread that needs
 * several of these locks takes them in the lanes' order. */
typedef struct {
    td_lane *lane;
    pthread_mutex_t in_use;
} td_shared_lane;

typedef struct {
    td_devices devices;
    td_shared_lane *lanes[TD_MAX_DEVICES]; /* for each device, an array of all its lanes */
    int64_t timeout_us;         /* how long a GPU may take over a batch, or over a probe while it is idle */
    int64_t loading_timeout_us; /* how long a GPU may take to load or unload a model, or to pin memory */
    /* Pinned host memory for the tensors of requests, which GPUs read with no further copy; or NULL. It is
     * pinned once, at the start, so that no HTTP thread ever waits for a GPU. */
    td_slab *pinned;
} td_fleet;

/* Opens the devices that the options name, puts the catalog's models on them, and logs what was chosen and
 * why. Call td_fleet_close even after a failure. */
td_code td_fleet_open(const td_options *options, td_catalog *catalog, td_fleet *fleet, td_error *error);
/* Closes the lanes and the devices. Every model must have been evicted first. */
void td_fleet_close(td_fleet *fleet);

/* Checks that a device can store a few bytes and give them back. Fails with TD_INTERNAL if it cannot, and
 * with TD_DEADLINE_EXCEEDED if it has not answered after `timeout_us`. */
td_code td_fleet_probe(const td_fleet *fleet, size_t device, int64_t timeout_us, td_error *error);

/* Makes a model's instance on a device. If the model does not fit, this pauses the device's batches, frees
 * their memory and tries again. TD_DEADLINE_EXCEEDED means that the device has hung. */
td_code td_fleet_place(const td_fleet *fleet, size_t device, td_served_model *served, td_error *error);
/* Frees a model's instance on a device, if it has one. TD_DEADLINE_EXCEEDED means that the device has
 * hung. */
td_code td_fleet_evict(const td_fleet *fleet, size_t device, td_served_model *served, td_error *error);

/* Frees the working memory that a device's lanes keep between batches. With `wait`, it waits for each lane
 * that is in use; without, it skips such lanes. The caller must hold no lane's lock. */
void td_fleet_trim(const td_fleet *fleet, size_t device, bool wait);

#endif
