/* Reads the settings of a model that takes cells, and describes its modules for the kernels. */
#include <math.h>

#include "common/array.h"
#include "src/cells/clusterer.h"
#include "src/core/settings.h"
#include "src/io/files.h"

/* The choices of the setting "errors". */
enum { FROM_PITCH, FROM_WIDTH, FROM_DETECTOR };

static td_code read_shifts(json_t *list, float shifts[TD_MAX_VOLUME_ID + 1], td_error *error)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        int volume_id = 0;
        float shift = 0;
        const td_setting fields[] = {
            {"volume_id", TD_SETTING_INT, &volume_id, 0, TD_MAX_VOLUME_ID, .required = true},
            {"u", TD_SETTING_FLOAT, &shift, -1, 1, .required = true},
        };
        if (td_settings_read(json_array_get(list, i), fields, TD_COUNT(fields), error) != TD_OK)
            return td_error_context(error, "lorentz_shifts[%zu]", i);
        shifts[volume_id] = shift;
    }
    return TD_OK;
}

/* Applies the setting "pitches". Later entries override earlier ones, and all override the table. */
static td_code set_pitches(json_t *list, const td_detector *detector, td_module_table *table, td_error *error)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        int volume_id = 0, layer_id = -1;
        double u = 0, v = 0;
        const td_setting fields[] = {
            {"volume_id", TD_SETTING_INT, &volume_id, 0, TD_MAX_VOLUME_ID, .required = true},
            {"layer_id", TD_SETTING_INT, &layer_id, 0, TD_MAX_LAYER_ID},
            {"u", TD_SETTING_DOUBLE, &u, 1e-4, 1e3, .required = true},
            {"v", TD_SETTING_DOUBLE, &v, 1e-4, 1e3, .required = true},
        };
        if (td_settings_read(json_array_get(list, i), fields, TD_COUNT(fields), error) != TD_OK)
            return td_error_context(error, "pitches[%zu]", i);
        bool is_used = false;
        for (td_sensor_module *module = table->modules; module < table->modules + table->count; module++) {
            const td_detector_layer *layer = &detector->layers[module->layer];
            if (layer->volume_id != volume_id || (layer_id >= 0 && layer->layer_id != layer_id))
                continue;
            module->pitch[0] = u;
            module->pitch[1] = v;
            is_used = true;
        }
        if (!is_used)
            return td_fail(error, TD_INVALID_ARGUMENT, "pitches[%zu]: there is no module in those layers", i);
    }
    return TD_OK;
}

static td_code read_table(td_model *model, const char *path, const td_detector *detector,
                          td_module_table **table, td_error *error)
{
    if (!path)
        return td_detector_has_modules(detector)
                   ? td_module_table_make(detector, false, table, error)
                   : td_fail(
                         error, TD_INVALID_ARGUMENT,
                         "key 'modules' is missing, and not every layer of the detector has 'module_rings'");
    char resolved[PATH_MAX], *bytes = NULL;
    size_t size = 0;
    TD_TRY(td_model_read_file(model, path, &bytes, &size, error)); /* only to add it to the model's hash */
    free(bytes);
    TD_TRY(td_join_path(model->folder, path, resolved, error));
    return td_module_table_load(resolved, detector, table, error);
}

static td_cell_module describe(const td_module_table *table, const td_sensor_module *module,
                               const td_detector_layer *layer, float shift, int source)
{
    td_cell_module made = {.volume_id = layer->volume_id,
                           .layer_id = layer->layer_id,
                           .module_id = module->id,
                           .partner = module->partner,
                           .envelope = td_layer_envelope(layer),
                           .is_barrel = layer->is_barrel};
    for (int axis = 0; axis < 2; axis++) {
        made.pitch[axis] = (float)module->pitch[axis];
        /* A variance is a span squared over 12, as for a uniform distribution. */
        made.error_spans[axis] =
            source == FROM_DETECTOR ? layer->resolution[axis] * sqrtf(12) : made.pitch[axis];
        made.first[axis] = (float)(module->pitch[axis] / 2 - td_module_half_size(module, axis));
        made.size[axis] = td_module_cells(module, axis);
    }
    made.first[0] += shift;
    for (int i = 0; i < 3; i++) {
        made.centre[i] = (float)module->centre[i];
        made.axes[0][i] = (float)module->axes[0][i];
        made.axes[1][i] = (float)module->axes[1][i];
    }
    made.is_front = module->partner >= 0 && module->id < table->modules[module->partner].id;
    return made;
}

td_code td_clusterer_load(td_clusterer *clusterer, td_model *model, const td_detector *detector,
                          json_t *settings, td_error *error)
{
    static const char *const errors[] = {"pitch", "width", "detector", NULL};
    const char *path = NULL;
    json_t *shift_list = NULL, *pitch_list = NULL;
    int source = FROM_PITCH;
    clusterer->strip_angle = 0.1F;
    clusterer->max_cells = 16000000;
    const td_setting fields[] = {
        {"modules", TD_SETTING_STRING, &path},
        {"pitches", TD_SETTING_ARRAY, &pitch_list},
        {"lorentz_shifts", TD_SETTING_ARRAY, &shift_list},
        {"errors", TD_SETTING_CHOICE, &source, .choices = errors},
        {"strip_angle", TD_SETTING_FLOAT, &clusterer->strip_angle, 0, 1},
        {"max_cells", TD_SETTING_INT, &clusterer->max_cells, 1, 1 << 25},
    };
    float shifts[TD_MAX_VOLUME_ID + 1] = {0};
    TD_TRY(td_settings_read(settings, fields, TD_COUNT(fields), error));
    TD_TRY(read_shifts(shift_list, shifts, error));
    TD_TRY(read_table(model, path, detector, &clusterer->table, error));
    TD_TRY(set_pitches(pitch_list, detector, clusterer->table, error));
    if (td_module_table_check_cells(clusterer->table, error) != TD_OK)
        return td_error_context(error, "%s", path ? path : "module_rings");
    clusterer->errors_from_width = source == FROM_WIDTH;

    const td_module_table *table = clusterer->table;
    clusterer->modules = td_new_array(table->count, sizeof *clusterer->modules);
    if (!clusterer->modules)
        return td_fail_memory(error);
    for (int32_t i = 0; i < table->count; i++) {
        const td_detector_layer *layer = &detector->layers[table->modules[i].layer];
        const td_cell_module made =
            describe(table, &table->modules[i], layer, shifts[layer->volume_id], source);
        clusterer->modules[i] = made;
        clusterer->has_stereo |= made.is_front;
        for (int axis = 0; axis < 2; axis++)
            clusterer->size[axis] = TD_MAX(clusterer->size[axis], made.size[axis]);
    }
    return TD_OK;
}

void td_clusterer_release(td_clusterer *clusterer)
{
    td_module_table_free(clusterer->table);
    free(clusterer->modules);
}

td_code td_clusterer_place(const td_clusterer *clusterer, td_device *device, void **placed, td_error *error)
{
    return device->ops->keep(device, clusterer->modules,
                             sizeof *clusterer->modules * (size_t)clusterer->table->count, placed, error);
}
