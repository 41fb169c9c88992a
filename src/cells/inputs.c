#include "src/cells/inputs.h"

#include <inttypes.h>
#include <string.h>

#include "src/core/transfer.h"

/* The most cells that an event may have on one module, counting repeats. One thread sums a whole run or
 * cluster, so this bounds its time. */
enum { MAX_MODULE_CELLS = 1 << 20 };

const td_tensor_spec td_cell_inputs[TD_CELL_INPUTS] = {
    [TD_CELL_VOLUME_ID] = {"volume_id", TD_INT32, 1, {TD_DIM('C')}},
    [TD_CELL_LAYER_ID] = {"layer_id", TD_INT32, 1, {TD_DIM('C')}},
    [TD_CELL_MODULE_ID] = {"module_id", TD_INT32, 1, {TD_DIM('C')}},
    [TD_CELL_ROW] = {"row", TD_INT32, 1, {TD_DIM('C')}},
    [TD_CELL_COLUMN] = {"column", TD_INT32, 1, {TD_DIM('C')}},
    [TD_CELL_CHARGE] = {"charge", TD_FP32, 1, {TD_DIM('C')}, .optional = true},
};

static td_code fail_cell(td_event *event, int64_t at, const td_cell_module *module)
{
    int32_t values[TD_CELL_CHARGE];
    for (int slot = 0; slot < TD_CELL_CHARGE; slot++)
        values[slot] = (int32_t)td_tensor_integer(event->bound[slot], at);
    if (!module)
        return td_fail_at(&event->error, "module_id", at,
                          "the cell in row %" PRId64
                          " has volume_id %d, layer_id %d and module_id %d, but the "
                          "module table has no such module",
                          at, values[TD_CELL_VOLUME_ID], values[TD_CELL_LAYER_ID], values[TD_CELL_MODULE_ID]);
    return td_fail_at(
        &event->error, values[TD_CELL_ROW] < 0 || values[TD_CELL_ROW] >= module->size[0] ? "row" : "column",
        at, "the cell in row %" PRId64 " is at (%d, %d), outside its module of %d rows and %d columns", at,
        values[TD_CELL_ROW], values[TD_CELL_COLUMN], module->size[0], module->size[1]);
}

typedef struct {
    const int32_t *volume, *layer, *id;
    const uint32_t *row, *column;
} cell_columns;

/* Whether `count` cells from `first` on all name this module and lie within it. It has no branches, so that
 * the compiler vectorises it for a fixed `count`. */
static inline bool are_all_on(const td_cell_module *module, const cell_columns *cells, int64_t first,
                              int count)
{
    int32_t strays = 0;
    for (int64_t i = 0, at = first; i < count; i++, at++)
        strays |= (cells->id[at] ^ module->module_id) | (cells->layer[at] ^ module->layer_id) |
                  (cells->volume[at] ^ module->volume_id) | (cells->row[at] >= (uint32_t)module->size[0]) |
                  (cells->column[at] >= (uint32_t)module->size[1]);
    return strays == 0;
}

/* Checks an event's cells, and gives each its group. Cells mostly come module by module, so a module is
 * looked up only when it changes. `fired` needs room for a count for each module, but only if the event has
 * over MAX_MODULE_CELLS cells. */
static td_code find_groups(const td_module_table *table, const td_cell_module *modules, td_event *event,
                           int32_t first_group, int32_t *groups, int32_t *fired)
{
    enum { BLOCK = 8 };
    const bool may_be_crowded = td_cell_count(event) > MAX_MODULE_CELLS;
    if (may_be_crowded)
        memset(fired, 0, table->count * sizeof *fired);
    const td_tensor *const *in = event->bound;
    const cell_columns cells = {in[TD_CELL_VOLUME_ID]->data, in[TD_CELL_LAYER_ID]->data,
                                in[TD_CELL_MODULE_ID]->data, in[TD_CELL_ROW]->data, in[TD_CELL_COLUMN]->data};
    for (int64_t at = 0, count = td_cell_count(event); at < count;) {
        const int32_t found = td_module_find(table, cells.volume[at], cells.layer[at], cells.id[at]);
        if (found < 0)
            return fail_cell(event, at, NULL);
        const td_cell_module module = modules[found];
        if (!are_all_on(&module, &cells, at, 1))
            return fail_cell(event, at, &modules[found]);
        const int64_t first = at;
        for (; at + BLOCK <= count && are_all_on(&module, &cells, at, BLOCK); at += BLOCK)
            for (int i = 0; i < BLOCK; i++)
                groups[at + i] = first_group + found;
        for (; at < count && are_all_on(&module, &cells, at, 1); at++)
            groups[at] = first_group + found;
        if (may_be_crowded && (fired[found] += (int32_t)(at - first)) > MAX_MODULE_CELLS)
            return td_fail(
                &event->error, TD_RESOURCE_EXHAUSTED,
                "the event has more than %d cells on the module with volume_id %d, layer_id %d and "
                "module_id %d",
                MAX_MODULE_CELLS, module.volume_id, module.layer_id, module.module_id);
    }
    return TD_OK;
}

td_code td_send_cells(const td_module_table *table, const td_cell_module *modules, td_lane *lane,
                      td_event *const *events, size_t count, td_cell_args *args)
{
    int64_t most = 0;
    for (size_t i = 0; i < count; i++)
        most += td_cell_count(events[i]);
    int32_t *groups = NULL, *fired = NULL;
    float *charges = NULL;
    td_event **sound = lane->device->ops->host_scratch(lane, count * sizeof(td_event *));
    TD_HOST_SCRATCH(lane, groups, most);
    TD_HOST_SCRATCH(lane, fired, most > MAX_MODULE_CELLS ? args->module_count : 0);
    args->charge = TD_SCRATCH(lane, charges, most);
    TD_TRY(lane->error.code);
    size_t sound_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (find_groups(table, modules, events[i], (int32_t)i * args->module_count, groups + args->cell_count,
                        fired))
            continue;
        const size_t bytes = (size_t)td_cell_count(events[i]) * sizeof *charges;
        const td_tensor *charge = events[i]->bound[TD_CELL_CHARGE];
        if (charge)
            lane->device->ops->upload(lane, charges + args->cell_count, charge->data, bytes);
        else
            lane->device->ops->fill(lane, charges + args->cell_count, 0, bytes);
        args->cell_count += (int32_t)td_cell_count(events[i]);
        sound[sound_count++] = events[i];
    }
    args->group = lane->device->is_cpu ? groups : TD_SEND(lane, groups, args->cell_count);
    args->row = td_send_column(lane, sound, sound_count, TD_CELL_ROW);
    args->column = td_send_column(lane, sound, sound_count, TD_CELL_COLUMN);
    return lane->error.code;
}
