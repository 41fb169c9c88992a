#include "src/events/modules.h"

#include <math.h>

#include "common/array.h"
#include "src/events/table.h"

enum {
    VOLUME_ID,
    LAYER_ID,
    MODULE_ID,
    CENTRE,
    AXES = CENTRE + 3,
    HALF_WIDTHS = AXES + 9,
    HALF_LENGTH = HALF_WIDTHS + 2,
    THICKNESS, /* from here on they are optional */
    PITCHES,
    PARTNER_ID = PITCHES + 2
};

static double half_width_at(const td_sensor_module *module, double along)
{
    return (module->half_widths[0] * (1 - along) + module->half_widths[1] * (1 + along)) / 2;
}

void td_module_point(const td_sensor_module *module, double across, double along, double point[3])
{
    for (int i = 0; i < 3; i++)
        point[i] = module->centre[i] + across * half_width_at(module, along) * module->axes[0][i] +
                   along * module->half_length * module->axes[1][i];
}

double td_module_offset(const td_sensor_module *module, int axis, const double point[3])
{
    double offset = 0;
    for (int i = 0; i < 3; i++)
        offset += (point[i] - module->centre[i]) * module->axes[axis][i];
    return offset;
}

bool td_module_covers(const td_sensor_module *module, const double point[3])
{
    const double along = td_module_offset(module, 1, point) / module->half_length;
    return fabs(along) <= 1 && fabs(td_module_offset(module, 0, point)) <= half_width_at(module, along);
}

double td_module_half_size(const td_sensor_module *module, int axis)
{
    return axis == 0 ? fmax(module->half_widths[0], module->half_widths[1]) : module->half_length;
}

int32_t td_module_cells(const td_sensor_module *module, int axis)
{
    const double rounding = 0.01; /* of a cell, in a table with few digits */
    const double cells = ceil(2 * td_module_half_size(module, axis) / module->pitch[axis] - rounding);
    return (int32_t)fmin(fmax(cells, 1), TD_MAX_MODULE_CELLS + 1);
}

static uint64_t key_of(int32_t volume_id, int32_t layer_id, int32_t module_id)
{
    return (uint64_t)volume_id << 48 | (uint64_t)layer_id << 32 | (uint32_t)module_id;
}

int32_t td_module_find(const td_module_table *table, int32_t volume_id, int32_t layer_id, int32_t module_id)
{
    if ((uint32_t)volume_id > TD_MAX_VOLUME_ID || (uint32_t)layer_id > TD_MAX_LAYER_ID)
        return -1;
    return td_id_index_find(&table->index, key_of(volume_id, layer_id, module_id));
}

int32_t td_module_from(const td_module_layer *layer, double phi)
{
    phi = remainder(phi, 2 * M_PI);
    int32_t low = 0, high = layer->count;
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        if (layer->modules[middle].phi < phi)
            low = middle + 1;
        else
            high = middle;
    }
    return low % layer->count;
}

static bool has_unit_axes(const td_sensor_module *module)
{
    for (int a = 0; a < 3; a++) {
        for (int b = 0; b <= a; b++) {
            const double *u = module->axes[a], *v = module->axes[b];
            if (fabs(u[0] * v[0] + u[1] * v[1] + u[2] * v[2] - (a == b)) > 1e-3)
                return false;
        }
    }
    return true;
}

static td_code read_module(const td_table *table, int64_t row, const td_detector *detector,
                           td_sensor_module *module, td_error *error)
{
    int32_t ids[CENTRE];
    double values[PARTNER_ID];
    const int32_t *partner_ids = table->columns[PARTNER_ID].data;
    for (int i = 0; i < CENTRE; i++)
        ids[i] = ((const int32_t *)table->columns[i].data)[row];
    for (int i = CENTRE; i < PARTNER_ID; i++)
        values[i] = table->columns[i].data ? ((const double *)table->columns[i].data)[row] : 0;
    *module = (td_sensor_module){td_detector_find_layer(detector, ids[VOLUME_ID], ids[LAYER_ID]),
                                 ids[MODULE_ID],
                                 .half_widths = {values[HALF_WIDTHS], values[HALF_WIDTHS + 1]},
                                 .half_length = values[HALF_LENGTH],
                                 .thickness = values[THICKNESS],
                                 .pitch = {values[PITCHES], values[PITCHES + 1]},
                                 .partner_id = partner_ids ? partner_ids[row] : -1};
    for (int i = 0; i < 3; i++) {
        module->centre[i] = values[CENTRE + i];
        for (int axis = 0; axis < 3; axis++)
            module->axes[axis][i] = values[AXES + 3 * axis + i];
    }
    if (module->layer < 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "the detector has no layer %d in volume %d", ids[LAYER_ID],
                       ids[VOLUME_ID]);
    const td_detector_layer *layer = &detector->layers[module->layer];
    const double r = hypot(module->centre[0], module->centre[1]), z = module->centre[2];
    if (fmax(fmax(layer->r_min - r, r - layer->r_max), fmax(layer->z_min - z, z - layer->z_max)) >
        TD_HIT_TOLERANCE)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "the module's centre is far from its layer; lengths are in mm");
    if (!(module->half_widths[0] >= 0 && module->half_widths[1] >= 0 && module->half_length > 0))
        return td_fail(error, TD_INVALID_ARGUMENT, "the module's sizes must be positive");
    return has_unit_axes(module)
               ? TD_OK
               : td_fail(error, TD_INVALID_ARGUMENT, "the 'rot_' columns are not a rotation");
}

static int compare_modules(const void *left, const void *right)
{
    const td_sensor_module *a = left, *b = right;
    if (a->layer != b->layer)
        return a->layer - b->layer;
    return a->phi != b->phi ? (a->phi < b->phi ? -1 : 1) : (a->id > b->id) - (a->id < b->id);
}

static void add_to_layer(td_module_layer *layer, const td_sensor_module *module)
{
    if (layer->count++ == 0)
        layer->modules = module;
    for (int corner = 0; corner < 4; corner++) {
        double point[3];
        td_module_point(module, corner & 1 ? 1 : -1, corner & 2 ? 1 : -1, point);
        layer->reach = fmax(layer->reach, fabs(remainder(atan2(point[1], point[0]) - module->phi, 2 * M_PI)));
    }
}

static td_code fail_module(const td_module_table *table, int64_t at, const char *fault, td_error *error)
{
    const uint64_t key = table->keys[at];
    return td_fail(error, TD_INVALID_ARGUMENT, "module %d of volume %d, layer %d %s", table->modules[at].id,
                   (int)(key >> 48), (int)(key >> 32 & UINT16_MAX), fault);
}

static td_code find_partner(td_module_table *table, int32_t at, const td_detector *detector, td_error *error)
{
    const double least_sine = 1e-3;
    td_sensor_module *module = &table->modules[at];
    const td_detector_layer *layer = &detector->layers[module->layer];
    module->partner = -1;
    if (module->partner_id < 0)
        return TD_OK;
    module->partner = td_module_find(table, layer->volume_id, layer->layer_id, module->partner_id);
    if (module->partner < 0 || table->modules[module->partner].partner_id != module->id)
        return fail_module(table, at, "has a 'partner_id' that does not name it in return", error);
    const double *u = module->axes[0], *v = table->modules[module->partner].axes[1];
    return fabs(u[0] * v[0] + u[1] * v[1] + u[2] * v[2]) >= least_sine
               ? TD_OK
               : fail_module(table, at, "has no stereo angle to its partner", error);
}

td_code td_module_table_index(td_module_table *table, const td_detector *detector, td_error *error)
{
    for (td_sensor_module *module = table->modules; module < table->modules + table->count; module++) {
        module->phi = atan2(module->centre[1], module->centre[0]);
        module->size = hypot(td_module_half_size(module, 0), module->half_length);
    }
    qsort(table->modules, (size_t)table->count, sizeof *table->modules, compare_modules);
    table->keys = td_new_array(table->count, sizeof *table->keys);
    if (!table->keys)
        return td_fail_memory(error);
    for (int32_t i = 0; i < table->count; i++) {
        const td_sensor_module *module = &table->modules[i];
        const td_detector_layer *layer = &detector->layers[module->layer];
        table->keys[i] = key_of(layer->volume_id, layer->layer_id, module->id);
        add_to_layer(&table->layers[module->layer], module);
    }
    TD_TRY(td_id_index_build(table->keys, table->count, &table->index, error));
    if (table->index.repeated_row >= 0)
        return fail_module(table, table->index.repeated_row, "is listed twice", error);
    for (int32_t i = 0; i < table->count; i++)
        TD_TRY(find_partner(table, i, detector, error));
    return TD_OK;
}

td_code td_module_table_check_cells(const td_module_table *table, td_error *error)
{
    const double most = 1e4; /* mm */
    for (int32_t i = 0; i < table->count; i++) {
        const td_sensor_module *module = &table->modules[i];
        for (int axis = 0; axis < 2; axis++) {
            if (!(module->pitch[axis] > 0 && module->pitch[axis] < most))
                return fail_module(table, i, "needs a 'pitch_u' and a 'pitch_v' above 0, in mm", error);
            if (td_module_cells(module, axis) > TD_MAX_MODULE_CELLS)
                return fail_module(table, i, "has more than 32768 rows or columns", error);
        }
        if (!(module->thickness >= 0 && module->thickness <= TD_HIT_TOLERANCE))
            return fail_module(table, i, "has a 'module_t' that is not from 0 to 15 mm", error);
    }
    return TD_OK;
}

static td_code take_modules(const char *path, const td_table *table, const td_detector *detector,
                            td_module_table *modules, td_error *error)
{
    if (table->rows == 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "%s: it lists no modules", path);
    if (table->rows > TD_MAX_MODULES)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "%s: it lists more than %d modules", path,
                       TD_MAX_MODULES);
    modules->count = (int32_t)table->rows;
    modules->modules = td_new_array(table->rows, sizeof *modules->modules);
    if (!modules->modules)
        return td_fail_memory(error);
    for (int64_t row = 0; row < table->rows; row++)
        if (read_module(table, row, detector, &modules->modules[row], error) != TD_OK)
            return td_error_context(error, "%s: line %d", path, table->lines[row]);
    return td_module_table_index(modules, detector, error) == TD_OK ? TD_OK
                                                                    : td_error_context(error, "%s", path);
}

td_code td_module_table_load(const char *path, const td_detector *detector, td_module_table **table,
                             td_error *error)
{
    static const char *const names[] = {
        "volume_id",    "layer_id",  "module_id", "cx",      "cy",      "cz",        "rot_xu", "rot_yu",
        "rot_zu",       "rot_xv",    "rot_yv",    "rot_zv",  "rot_xw",  "rot_yw",    "rot_zw", "module_minhu",
        "module_maxhu", "module_hv", "module_t",  "pitch_u", "pitch_v", "partner_id"};
    *table = calloc(1, sizeof **table);
    if (!*table)
        return td_fail_memory(error);
    td_table columns = {0};
    for (size_t i = 0; i < TD_COUNT(names); i++)
        columns.columns[i] = (td_column){names[i], i < CENTRE || i == PARTNER_ID ? TD_INT32 : TD_FP64,
                                         .optional = i >= THICKNESS};
    td_code code = td_table_read(path, &columns, error);
    if (code == TD_OK)
        code = take_modules(path, &columns, detector, *table, error);
    td_table_release(&columns);
    if (code != TD_OK) {
        td_module_table_free(*table);
        *table = NULL;
    }
    return code;
}

void td_module_table_free(td_module_table *table)
{
    if (!table)
        return;
    free(table->index.slots);
    free(table->keys);
    free(table->modules);
    free(table);
}
