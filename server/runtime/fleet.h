/* The devices that serve, with their lanes and memory budgets. */
#ifndef TD_SERVER_RUNTIME_FLEET_H
#define TD_SERVER_RUNTIME_FLEET_H

#include <pthread.h>

#include "common/slab.h"
#include "server/options.h"
#include "server/runtime/catalog.h"

/* Whoever holds `in_use` may use the lane. Nobody takes a second one of these, except in their order. */
typedef struct {
    td_lane *lane;
    pthread_mutex_t in_use;
} td_shared_lane;

typedef struct {
    td_devices devices;
    td_shared_lane *lanes[TD_MAX_DEVICES]; /* device->lanes of them for each */
    int64_t timeout_us;                    /* for a batch on a GPU, or a probe of an idle one */
    int64_t patience_us;                   /* with a GPU, outside any batch */
    /* For the tensors of requests, which GPUs then read in place; or NULL. It is pinned once, at the start,
     * so that no HTTP thread ever waits for a GPU. */
    td_slab *pinned;
} td_fleet;

/* Opens the devices that the options name, makes the catalog's models resident on them, and logs what was
 * chosen and why. Close it even after a failure, once the models have been evicted. */
td_code td_fleet_open(const td_options *options, td_catalog *catalog, td_fleet *fleet, td_error *error);
void td_fleet_close(td_fleet *fleet);

/* Fails with TD_INTERNAL if the device has failed or gone wrong, and TD_DEADLINE_EXCEEDED if it has hung. */
td_code td_fleet_probe(const td_fleet *fleet, size_t device, int64_t timeout_us, td_error *error);

/* These wait for a GPU no longer than `patience_us`. TD_DEADLINE_EXCEEDED means that it has hung. */

/* A model that does not fit is tried again, with the device's batches paused and their memory freed. */
td_code td_fleet_place(const td_fleet *fleet, size_t device, td_served *served, td_error *error);
td_code td_fleet_evict(const td_fleet *fleet, size_t device, td_served *served, td_error *error);

/* Frees the memory of a device's lanes: of all of them if told to `wait`, or else of those not in use. */
void td_fleet_trim(const td_fleet *fleet, size_t device, bool wait);

#endif
