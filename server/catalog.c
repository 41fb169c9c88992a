#include "server/catalog.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "proto/text.h"
#include "server/log.h"

/* A folder that cannot be read counts as a model, so that loading it reports why. */
static bool holds_model(const char *models_dir, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/model.json", models_dir, name);
    struct stat status;
    return name[0] != '.' && (lstat(path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR));
}

static td_code load_model(const char *models_dir, const char *name, td_catalog *catalog, td_error *error)
{
    char cleaned[NAME_MAX + 1];
    snprintf(cleaned, sizeof cleaned, "%s", name);
    td_text_clean(cleaned);
    if (strcmp(cleaned, name) != 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "%s/%s: a model's name must be printable UTF-8",
                       models_dir, cleaned);
    td_model *model = NULL;
    TD_TRY(td_model_load(models_dir, name, &model, error));
    catalog->models[catalog->model_count++] = model;
    td_log("loaded model '%s' (kind %s, hash %s)", model->name, model->kind_name, model->hash);
    return TD_OK;
}

static td_code load_models(const char *models_dir, td_catalog *catalog, td_error *error)
{
    struct dirent **entries = NULL;
    const int count = scandir(models_dir, &entries, NULL, alphasort);
    if (count < 0)
        return td_fail(error, TD_NOT_FOUND, "cannot read the models folder %s: %m", models_dir);
    catalog->models = calloc((size_t)count + 1, sizeof(td_model *));
    td_code code = catalog->models ? TD_OK : td_fail_memory(error);
    for (int i = 0; i < count; i++) {
        if (code == TD_OK && holds_model(models_dir, entries[i]->d_name))
            code = load_model(models_dir, entries[i]->d_name, catalog, error);
        free(entries[i]);
    }
    free(entries);
    if (code == TD_OK && catalog->model_count == 0)
        return td_fail(error, TD_NOT_FOUND, "there are no models in %s: each needs a folder, NAME/model.json",
                       models_dir);
    return code;
}

static td_code fill_placement(const td_catalog *catalog, td_placement *placement, td_error *error)
{
    td_device *device = placement->device;
    placement->instances = calloc(catalog->model_count, sizeof(td_instance *));
    placement->lanes = calloc((size_t)device->lanes, sizeof(td_lane *));
    if (!placement->instances || !placement->lanes)
        return td_fail_memory(error);
    for (size_t i = 0; i < catalog->model_count; i++)
        TD_TRY(td_instance_create(catalog->models[i], device, &placement->instances[i], error));
    for (int i = 0; i < device->lanes; i++)
        if (td_lane_open(device, &placement->lanes[i], error) != TD_OK)
            return td_error_context(error, "%s", device->name);
    return TD_OK;
}

static void close_placement(const td_placement *placement, size_t model_count)
{
    for (int i = 0; placement->lanes && i < placement->device->lanes; i++)
        td_lane_close(placement->lanes[i]);
    for (size_t i = 0; placement->instances && i < model_count; i++)
        td_instance_free(placement->instances[i]);
    free(placement->lanes);
    free(placement->instances);
    placement->device->ops->close(placement->device);
}

/* Takes the device over, and closes it on failure. */
static td_code add_device(td_device *device, td_catalog *catalog, td_error *error)
{
    td_placement placement = {device};
    const td_code code = fill_placement(catalog, &placement, error);
    if (code != TD_OK) {
        close_placement(&placement, catalog->model_count);
        return code;
    }
    catalog->placements[catalog->placement_count++] = placement;
    td_log("using %s (%s)", device->name, device->description);
    return TD_OK;
}

static td_code add_devices(const char *choice, int threads, td_catalog *catalog, td_error *error)
{
    td_devices devices;
    TD_TRY(td_devices_open(choice, threads, &devices, error));
    const bool optional = strcmp(choice, "auto") == 0 && devices.why_no_gpu.code == TD_OK;
    if (optional)
        td_log("device auto: found %zu GPU%s", devices.count, devices.count == 1 ? "" : "s");
    else if (devices.why_no_gpu.code != TD_OK)
        td_log("device auto: chose the CPU, because %s", devices.why_no_gpu.message);

    td_code code = TD_OK;
    for (size_t i = 0; i < devices.count; i++) {
        if (code != TD_OK) {
            devices.devices[i]->ops->close(devices.devices[i]);
            continue;
        }
        code = add_device(devices.devices[i], catalog, error);
        if (code != TD_OK && optional) {
            td_log("device auto: left out a GPU: %s", error->message);
            code = TD_OK;
        }
    }
    return code;
}

td_code td_catalog_open(const char *models_dir, const char *device_choice, int threads, td_catalog *catalog,
                        td_error *error)
{
    *catalog = (td_catalog){0};
    TD_TRY(load_models(models_dir, catalog, error));
    TD_TRY(add_devices(device_choice, threads, catalog, error));
    if (catalog->placement_count > 0)
        return TD_OK;
    td_log("device auto: chose the CPU, because no GPU passed its start-up check");
    return add_devices("cpu", threads, catalog, error);
}

void td_catalog_close(td_catalog *catalog)
{
    for (size_t i = 0; i < catalog->placement_count; i++)
        close_placement(&catalog->placements[i], catalog->model_count);
    for (size_t i = 0; i < catalog->model_count; i++)
        td_model_free(catalog->models[i]);
    free(catalog->models);
}

td_code td_catalog_find(const td_catalog *catalog, const char *name, size_t *index, td_error *error)
{
    for (*index = 0; *index < catalog->model_count; ++*index)
        if (strcmp(catalog->models[*index]->name, name) == 0)
            return TD_OK;
    char names[320] = "";
    for (size_t i = 0, used = 0; i < catalog->model_count; i++, used = strlen(names))
        snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", catalog->models[i]->name);
    return td_fail(error, TD_NOT_FOUND, "there is no model '%.100s'; this server has: %s%s", name, names,
                   strlen(names) == sizeof names - 1 ? "..." : "");
}

size_t td_catalog_lanes(const td_catalog *catalog)
{
    size_t lanes = 0;
    for (size_t i = 0; i < catalog->placement_count; i++)
        lanes += (size_t)catalog->placements[i].device->lanes;
    return lanes;
}
