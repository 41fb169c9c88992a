#include "src/datasets/cells.h"

#include <inttypes.h>

#include "common/array.h"
#include "common/ids.h"
#include "src/datasets/acts_hits.h"
#include "src/io/files.h"

enum { VOLUME_ID, LAYER_ID, MODULE_ID, ROW, COLUMN, CHARGE, HIT_ID, GEOMETRY_ID };
/* In a table of hits, the column hit_id, after the three ids of its module. */
enum { SOURCE_ID = MODULE_ID + 1 };

void td_cells_free(td_cells *cells)
{
    void *arrays[] = {cells->volume_id, cells->layer_id, cells->module_id, cells->row,
                      cells->column,    cells->charge,   cells->hit_id,    cells->lines};
    for (size_t i = 0; i < TD_COUNT(arrays); i++)
        free(arrays[i]);
    *cells = (td_cells){0};
}

size_t td_cell_tensors(const td_cells *cells, td_tensor tensors[TD_CELL_TENSORS])
{
    tensors[VOLUME_ID] = (td_tensor){"volume_id", TD_INT32, 1, {cells->count}, cells->volume_id};
    tensors[LAYER_ID] = (td_tensor){"layer_id", TD_INT32, 1, {cells->count}, cells->layer_id};
    tensors[MODULE_ID] = (td_tensor){"module_id", TD_INT32, 1, {cells->count}, cells->module_id};
    tensors[ROW] = (td_tensor){"row", TD_INT32, 1, {cells->count}, cells->row};
    tensors[COLUMN] = (td_tensor){"column", TD_INT32, 1, {cells->count}, cells->column};
    tensors[CHARGE] = (td_tensor){"charge", TD_FP32, 1, {cells->count}, cells->charge};
    return cells->charge ? TD_CELL_TENSORS : CHARGE;
}

static td_code copy_modules(const char *path, const td_table *hits, td_cells *cells, td_error *error)
{
    td_id_index index;
    td_code code = td_id_index_build(hits->columns[SOURCE_ID].data, hits->rows, &index, error);
    for (int64_t i = 0; code == TD_OK && i < cells->count; i++) {
        const int32_t hit = td_id_index_find(&index, (uint64_t)cells->hit_id[i]);
        if (hit < 0) {
            code = td_fail(error, TD_INVALID_ARGUMENT, "%s: line %d: the hits file has no hit_id %" PRId64,
                           path, cells->lines[i], cells->hit_id[i]);
            break;
        }
        cells->volume_id[i] = ((const int32_t *)hits->columns[VOLUME_ID].data)[hit];
        cells->layer_id[i] = ((const int32_t *)hits->columns[LAYER_ID].data)[hit];
        cells->module_id[i] = ((const int32_t *)hits->columns[MODULE_ID].data)[hit];
    }
    free(index.slots);
    return code;
}

static td_code find_modules_beside(td_event_file *file, td_cells *cells, td_error *error)
{
    const char *path = file->path;
    char hits_path[PATH_MAX];
    if (!cells->hit_id || !td_path_beside(path, "cells", "hits", hits_path))
        return td_fail(
            error, TD_INVALID_ARGUMENT,
            "%s: cells need the column 'geometry_id'; or 'volume_id', 'layer_id' and 'module_id'; or "
            "'hit_id', in a file named EVENT-cells.csv with EVENT-hits.csv beside it",
            path);
    td_table hits = {
        {{"volume_id", TD_INT32}, {"layer_id", TD_INT32}, {"module_id", TD_INT32}, {"hit_id", TD_INT64}}};
    td_code code = td_event_file_read(file, hits_path, &hits, error);
    if (code == TD_OK)
        code = td_table_check_unique(hits_path, &hits, SOURCE_ID, error);
    if (code == TD_OK)
        code = copy_modules(path, &hits, cells, error);
    else
        td_error_context(error, "%s takes its modules from its hits", path);
    td_table_release(&hits);
    return code;
}

static td_code take_cells(td_event_file *file, td_table *table, td_cells *cells, td_error *error)
{
    const td_column *columns = table->columns;
    const bool names_modules = columns[VOLUME_ID].data && columns[LAYER_ID].data && columns[MODULE_ID].data;
    int32_t *ids[ROW];
    for (int i = 0; i < ROW; i++)
        ids[i] = names_modules ? td_table_take(table, i) : td_new_array(table->rows, sizeof(int32_t));
    *cells = (td_cells){ids[VOLUME_ID],
                        ids[LAYER_ID],
                        ids[MODULE_ID],
                        td_table_take(table, ROW),
                        td_table_take(table, COLUMN),
                        td_table_take(table, CHARGE),
                        td_table_take(table, HIT_ID),
                        table->lines,
                        table->rows};
    table->lines = NULL;
    if (!cells->volume_id || !cells->layer_id || !cells->module_id)
        return td_fail_memory(error);
    if (names_modules)
        return TD_OK;
    const uint64_t *geometry = columns[GEOMETRY_ID].data;
    if (!geometry)
        return find_modules_beside(file, cells, error);
    for (int64_t i = 0; i < cells->count; i++) {
        const td_geometry_id unpacked = td_unpack_geometry_id(geometry[i]);
        cells->volume_id[i] = unpacked.volume_id;
        cells->layer_id[i] = unpacked.layer_id;
        cells->module_id[i] = unpacked.module_id;
    }
    return TD_OK;
}

td_code td_read_current_cells(td_event_file *file, td_cells *cells, td_error *error)
{
    *cells = (td_cells){0};
    td_table table = {{
        [VOLUME_ID] = {"volume_id", TD_INT32, .optional = true},
        [LAYER_ID] = {"layer_id", TD_INT32, .optional = true},
        [MODULE_ID] = {"module_id", TD_INT32, .optional = true},
        [ROW] = {"ch0", TD_INT32, .other_name = "channel0"},
        [COLUMN] = {"ch1", TD_INT32, .other_name = "channel1"},
        [CHARGE] = {"value", TD_FP32, .optional = true, .other_name = "charge"},
        [HIT_ID] = {"hit_id", TD_INT64, .optional = true, .other_name = "measurement_id"},
        [GEOMETRY_ID] = {"geometry_id", TD_UINT64, .optional = true},
    }};
    td_code code = td_event_file_read(file, file->path, &table, error);
    if (code == TD_OK)
        code = take_cells(file, &table, cells, error);
    td_table_release(&table);
    if (code != TD_OK)
        td_cells_free(cells);
    return code;
}

td_code td_read_cells(const char *path, td_cells *cells, td_error *error)
{
    td_event_file file = {path};
    const td_code code = td_event_file_close_single(&file, td_read_current_cells(&file, cells, error), error);
    if (code != TD_OK)
        td_cells_free(cells);
    return code;
}
