#include "src/detector/dead_file.h"

#include <math.h>
#include <stdlib.h>

#include "src/core/settings.h"
#include "src/detector/modules.h"

static td_code add_patch(td_detector *detector, td_dead_patch patch, td_error *error)
{
    if (detector->dead_count == TD_MAX_DEAD_MODULES)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "a detector has at most %d dead modules",
                       TD_MAX_DEAD_MODULES);
    detector->dead[detector->dead_count++] = patch;
    return TD_OK;
}

/* The smallest patch that holds the module's corners and the middles of its edges. */
static td_dead_patch patch_around(const td_sensor_module *module, bool is_barrel)
{
    double turns[2] = {0, 0}, ends[2] = {INFINITY, -INFINITY};
    for (int across = -1; across <= 1; across++)
        for (int along = -1; along <= 1; along++) {
            double point[3];
            td_module_point(module, across, along, point);
            const double turn = remainder(atan2(point[1], point[0]) - module->phi, 2 * M_PI);
            const double place = is_barrel ? point[2] : hypot(point[0], point[1]);
            turns[0] = fmin(turns[0], turn);
            turns[1] = fmax(turns[1], turn);
            ends[0] = fmin(ends[0], place);
            ends[1] = fmax(ends[1], place);
        }
    return (td_dead_patch){module->layer,
                           module->id,
                           (float)(module->phi + (turns[0] + turns[1]) / 2),
                           (float)(turns[1] - turns[0]) / 2,
                           {(float)ends[0], (float)ends[1]}};
}

static td_code add_modules(json_t *ids, const td_module_layer *modules, td_detector *detector,
                           td_error *error)
{
    for (size_t i = 0; i < json_array_size(ids); i++) {
        int id = 0;
        TD_TRY(td_setting_read(json_array_get(ids, i),
                               &(td_setting){"module_ids", TD_SETTING_INT, &id, 0, INT32_MAX}, error));
        int32_t at = 0;
        while (at < modules->count && modules->modules[at].id != id)
            at++;
        if (at == modules->count)
            return td_fail(error, TD_INVALID_ARGUMENT, "the module table has no module %d in that layer", id);
        const td_sensor_module *module = &modules->modules[at];
        TD_TRY(add_patch(detector, patch_around(module, detector->layers[module->layer].is_barrel), error));
    }
    return TD_OK;
}

static td_code read_entry(json_t *object, const td_module_table *table, td_detector *detector,
                          td_error *error)
{
    int volume_id = 0, layer_id = 0;
    json_t *ids = NULL;
    float phi[2] = {-(float)M_PI, (float)M_PI}, ends[2] = {-TD_MAX_LENGTH, TD_MAX_LENGTH};
    const td_setting settings[] = {
        {"volume_id", TD_SETTING_INT, &volume_id, 0, TD_MAX_VOLUME_ID, .required = true},
        {"layer_id", TD_SETTING_INT, &layer_id, 0, TD_MAX_LAYER_ID, .required = true},
        {"module_ids", TD_SETTING_ARRAY, &ids},
        {"phi", TD_SETTING_FLOAT, phi, -3.15, 6.29, 2}, /* from -pi to 2 pi, with room for rounding */
        {"r", TD_SETTING_FLOAT, ends, 0, TD_MAX_LENGTH, 2},
        {"z", TD_SETTING_FLOAT, ends, -TD_MAX_LENGTH, TD_MAX_LENGTH, 2},
    };
    TD_TRY(td_settings_read(object, settings, TD_COUNT(settings), error));
    const int layer = td_detector_find_layer(detector, volume_id, layer_id);
    if (layer < 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "the detector has no layer %d in volume %d", layer_id,
                       volume_id);
    if (ids && json_object_size(object) > 3) /* it has more keys than its layer's two ids and the list */
        return td_fail(error, TD_INVALID_ARGUMENT, "give 'module_ids' or a patch, but not both");
    if (ids)
        return table
                   ? add_modules(ids, &table->layers[layer], detector, error)
                   : td_fail(error, TD_INVALID_ARGUMENT, "'module_ids' needs the detector's 'module_table'");
    if (json_object_get(object, detector->layers[layer].is_barrel ? "r" : "z") || ends[0] >= ends[1])
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "a patch takes 'z' in a barrel or 'r' on a disc, as [least, greatest]");
    const float width = phi[1] - phi[0] + (phi[1] < phi[0] ? 2 * (float)M_PI : 0);
    if (width <= 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "'phi' must be a range, going anticlockwise");
    const td_dead_patch patch = {
        layer, TD_NO_MODULE, phi[0] + width / 2, fminf(width / 2, (float)M_PI), {ends[0], ends[1]}};
    return add_patch(detector, patch, error);
}

static int compare_layers(const void *left, const void *right)
{
    return ((const td_dead_patch *)left)->layer - ((const td_dead_patch *)right)->layer;
}

td_code td_read_dead_modules(json_t *list, td_detector *detector, td_error *error)
{
    td_module_table *table = NULL;
    if (detector->module_table &&
        td_module_table_load(detector->module_table, detector, &table, error) != TD_OK)
        return td_error_context(error, "module_table");
    detector->dead = malloc((json_array_size(list) ? TD_MAX_DEAD_MODULES : 1) * sizeof *detector->dead);
    td_code code = detector->dead ? TD_OK : td_fail_memory(error);
    for (size_t i = 0; code == TD_OK && i < json_array_size(list); i++)
        if (read_entry(json_array_get(list, i), table, detector, error) != TD_OK)
            code = td_error_context(error, "dead_modules[%zu]", i);
    td_module_table_free(table);
    TD_TRY(code);
    qsort(detector->dead, (size_t)detector->dead_count, sizeof *detector->dead, compare_layers);
    for (int layer = 0, at = 0; layer <= detector->layer_count; layer++) {
        while (at < detector->dead_count && detector->dead[at].layer < layer)
            at++;
        detector->first_dead[layer] = at;
    }
    return TD_OK;
}
