/* The models that are served, resident on each device that serves them. */
#ifndef TD_SERVER_CATALOG_H
#define TD_SERVER_CATALOG_H

#include "src/device/open.h"
#include "src/instance.h"

typedef struct {
    td_device *device;
    td_instance **instances; /* one for each model */
    td_lane **lanes;         /* device->lanes of them, each for one worker */
} td_placement;

/* It never changes once open, so any thread may read it. */
typedef struct {
    td_model **models; /* by name */
    size_t model_count;
    td_placement placements[TD_MAX_DEVICES];
    size_t placement_count;
} td_catalog;

/* Loads every model in the folder, and logs which devices were chosen and why. `device_choice` and `threads`
 * are as for td_devices_open. Close the catalog even after a failure. */
td_code td_catalog_open(const char *models_dir, const char *device_choice, int threads, td_catalog *catalog,
                        td_error *error);
void td_catalog_close(td_catalog *catalog);

/* The index of a model. A failure lists the models that there are. */
td_code td_catalog_find(const td_catalog *catalog, const char *name, size_t *index, td_error *error);
size_t td_catalog_lanes(const td_catalog *catalog);

#endif
