#include "src/detector/modules.h"

#include <math.h>

#include "common/array.h"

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
    const double rounding = 0.01; /* of a cell: a table with few digits must not gain a row of them */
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

int32_t td_module_after_phi(const td_module_layer *layer, double phi)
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
    const double least_sine = 1e-3; /* of the stereo angle: strips more nearly parallel fix no point */
    td_sensor_module *module = &table->modules[at];
    const td_detector_layer *layer = &detector->layers[module->layer];
    module->partner = -1;
    if (module->partner_id < 0)
        return TD_OK;
    module->partner = td_module_find(table, layer->volume_id, layer->layer_id, module->partner_id);
    /* A partner cannot name a negative id, since that means no partner. */
    if (module->partner < 0 || module->id < 0 || table->modules[module->partner].partner_id != module->id)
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
    const double max_pitch = 1e4; /* mm: a larger pitch is not finite, or is in other units */
    for (int32_t i = 0; i < table->count; i++) {
        const td_sensor_module *module = &table->modules[i];
        for (int axis = 0; axis < 2; axis++) {
            if (!(module->pitch[axis] > 0 && module->pitch[axis] < max_pitch))
                return fail_module(table, i,
                                   "needs a 'pitch_u' and a 'pitch_v' above 0, in mm: in the table, or from "
                                   "a model's setting 'pitches'",
                                   error);
            if (td_module_cells(module, axis) > TD_MAX_MODULE_CELLS)
                return fail_module(table, i, "has more than 32768 rows or columns", error);
        }
        if (!(module->thickness >= 0 && module->thickness <= TD_HIT_TOLERANCE))
            return fail_module(table, i, "has a 'module_t' that is not from 0 to 15 mm", error);
    }
    return TD_OK;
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
