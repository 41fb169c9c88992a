/* Reads a module table in TrackML's layout, or in ACTS's. */
#include <math.h>

#include "common/array.h"
#include "src/detector/acts_geometry.h"
#include "src/detector/modules.h"
#include "src/io/table.h"

/* The columns that are read, in the order of `names` in td_module_table_load. */
enum {
    VOLUME_ID,
    LAYER_ID,
    MODULE_ID,
    CENTRE,
    AXES = CENTRE + 3,
    HALF_WIDTHS = AXES + 9, /* this and all later columns are optional */
    HALF_LENGTH = HALF_WIDTHS + 2,
    BOUNDS, /* ACTS gives these four in place of the half widths and half length */
    THICKNESS = BOUNDS + 4,
    PITCHES,
    PARTNER_ID = PITCHES + 2,
    BOUNDS_TYPE
};

static bool has_unit_axes(const td_sensor_module *module)
{
    const double rounding = 1e-3; /* a table may give only a few digits */
    for (int a = 0; a < 3; a++) {
        for (int b = 0; b <= a; b++) {
            const double *u = module->axes[a], *v = module->axes[b];
            if (fabs(u[0] * v[0] + u[1] * v[1] + u[2] * v[2] - (a == b)) > rounding)
                return false;
        }
    }
    return true;
}

static int32_t integer_at(const td_table *table, int column, int64_t row)
{
    const int32_t *values = table->columns[column].data;
    return values ? values[row] : -1;
}

static bool is_from_acts(const td_table *table)
{
    return !table->columns[HALF_LENGTH].data && table->columns[BOUNDS_TYPE].data;
}

static td_code take_acts_bounds(int32_t type, const double bounds[4], td_sensor_module *module,
                                td_error *error)
{
    module->thickness = fmax(module->thickness, 0); /* ACTS writes -1 if it is not known */
    /* Later versions of ACTS give a trapezoid's rotation as its fourth bound. Only an unrotated one is
     * taken. */
    if (type == TD_ACTS_TRAPEZOID && (bounds[3] == 0 || bounds[3] == -1)) {
        module->half_widths[0] = bounds[0];
        module->half_widths[1] = bounds[1];
        module->half_length = bounds[2];
        return TD_OK;
    }
    if (type != TD_ACTS_RECTANGLE)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "a module must be a rectangle or an upright trapezoid, but 'bounds_type' is %d", type);
    module->half_widths[0] = module->half_widths[1] = (bounds[2] - bounds[0]) / 2;
    module->half_length = (bounds[3] - bounds[1]) / 2;
    for (int i = 0; i < 3; i++)
        module->centre[i] += (bounds[0] + bounds[2]) / 2 * module->axes[0][i] +
                             (bounds[1] + bounds[3]) / 2 * module->axes[1][i];
    return TD_OK;
}

static td_code check_place(const td_detector *detector, const td_table *table, int64_t row,
                           const td_sensor_module *module, td_error *error)
{
    if (module->layer < 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "the detector has no layer %d in volume %d",
                       integer_at(table, LAYER_ID, row), integer_at(table, VOLUME_ID, row));
    const td_detector_layer *layer = &detector->layers[module->layer];
    const double r = hypot(module->centre[0], module->centre[1]), z = module->centre[2];
    /* A detector that was measured from few hits may stop short of a layer's last modules. */
    const bool checks_r = layer->is_barrel || !is_from_acts(table),
               checks_z = !layer->is_barrel || !is_from_acts(table);
    return (checks_r && fmax(layer->r_min - r, r - layer->r_max) > TD_HIT_TOLERANCE) ||
                   (checks_z && fmax(layer->z_min - z, z - layer->z_max) > TD_HIT_TOLERANCE)
               ? td_fail(error, TD_INVALID_ARGUMENT,
                         "the module's centre is far from its layer; lengths are in mm")
               : TD_OK;
}

/* ACTS lists its whole geometry, with passive surfaces as module 0. Only the detector's modules are kept. */
static td_code add_module(const td_table *table, int64_t row, const td_detector *detector,
                          td_module_table *modules, td_error *error)
{
    double values[PARTNER_ID];
    for (int i = CENTRE; i < PARTNER_ID; i++)
        values[i] = table->columns[i].data ? ((const double *)table->columns[i].data)[row] : 0;
    td_sensor_module module = {
        td_detector_find_layer(detector, integer_at(table, VOLUME_ID, row), integer_at(table, LAYER_ID, row)),
        integer_at(table, MODULE_ID, row),
        .half_widths = {values[HALF_WIDTHS], values[HALF_WIDTHS + 1]},
        .half_length = values[HALF_LENGTH],
        .thickness = values[THICKNESS],
        .pitch = {values[PITCHES], values[PITCHES + 1]},
        .partner_id = integer_at(table, PARTNER_ID, row)};
    for (int i = 0; i < 3; i++) {
        module.centre[i] = values[CENTRE + i];
        for (int axis = 0; axis < 3; axis++)
            module.axes[axis][i] = values[AXES + 3 * axis + i];
    }
    if (is_from_acts(table)) {
        if (module.id == 0 || module.layer < 0)
            return TD_OK;
        TD_TRY(take_acts_bounds(integer_at(table, BOUNDS_TYPE, row), values + BOUNDS, &module, error));
    }
    TD_TRY(check_place(detector, table, row, &module, error));
    if (!(module.half_widths[0] >= 0 && module.half_widths[1] >= 0 && module.half_length > 0))
        return td_fail(error, TD_INVALID_ARGUMENT, "the module's sizes must be positive");
    if (!has_unit_axes(&module))
        return td_fail(error, TD_INVALID_ARGUMENT, "the 'rot_' columns are not a rotation");
    modules->modules[modules->count++] = module;
    return TD_OK;
}

static td_code take_modules(const td_table *table, const td_detector *detector, td_module_table *modules,
                            td_error *error)
{
    const bool is_acts = is_from_acts(table);
    for (int i = is_acts ? BOUNDS : HALF_WIDTHS; i < (is_acts ? THICKNESS : BOUNDS); i++)
        if (!table->columns[i].data)
            return td_fail(error, TD_INVALID_ARGUMENT, "line %d: the header has no column '%s'",
                           table->header_line, table->columns[i].name);
    if (table->rows > TD_MAX_MODULES)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "it lists more than %d modules", TD_MAX_MODULES);
    modules->modules = td_new_array(table->rows, sizeof *modules->modules);
    if (!modules->modules)
        return td_fail_memory(error);
    for (int64_t row = 0; row < table->rows; row++)
        if (add_module(table, row, detector, modules, error) != TD_OK)
            return td_error_context(error, "line %d", table->lines[row]);
    return modules->count > 0
               ? td_module_table_index(modules, detector, error)
               : td_fail(error, TD_INVALID_ARGUMENT, "it lists no modules in the detector's layers");
}

td_code td_module_table_load(const char *path, const td_detector *detector, td_module_table **table,
                             td_error *error)
{
    static const char *const names[] = {
        "volume_id",    "layer_id",     "module_id",    "cx",           "cy",           "cz",
        "rot_xu",       "rot_yu",       "rot_zu",       "rot_xv",       "rot_yv",       "rot_zv",
        "rot_xw",       "rot_yw",       "rot_zw",       "module_minhu", "module_maxhu", "module_hv",
        "bound_param0", "bound_param1", "bound_param2", "bound_param3", "module_t",     "pitch_u",
        "pitch_v",      "partner_id",   "bounds_type"};
    *table = calloc(1, sizeof **table);
    if (!*table)
        return td_fail_memory(error);
    td_table columns = {0};
    for (size_t i = 0; i < TD_COUNT(names); i++)
        columns.columns[i] = (td_column){names[i], i < CENTRE || i >= PARTNER_ID ? TD_INT32 : TD_FP64,
                                         .optional = i >= HALF_WIDTHS};
    td_code code = td_table_read(path, &columns, error);
    if (code == TD_OK && take_modules(&columns, detector, *table, error) != TD_OK)
        code = td_error_context(error, "%s", path);
    td_table_release(&columns);
    if (code != TD_OK) {
        td_module_table_free(*table);
        *table = NULL;
    }
    return code;
}
