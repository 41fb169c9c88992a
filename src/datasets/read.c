#include "src/datasets/read.h"

#include <string.h>

#include "common/array.h"
#include "src/datasets/acts_hits.h"

enum {
    X,
    GLOBAL_X = X + 3,
    VOLUME_ID = GLOBAL_X + 3,
    LAYER_ID,
    HIT_ID,
    GEOMETRY_ID,
    MEASUREMENT_ID,
    HIT_COLUMNS
};

static td_code fail_header(const char *path, const td_table *table, const char *name, const char *other_name,
                           td_error *error)
{
    return td_fail(error, TD_INVALID_ARGUMENT, "%s: line %d: the header has no column '%s' or '%s'", path,
                   table->header_line, name, other_name);
}

static td_code unpack_geometry(td_table *table, td_error *error)
{
    const uint64_t *geometry = table->columns[GEOMETRY_ID].data;
    free(td_table_take(table, VOLUME_ID));
    free(td_table_take(table, LAYER_ID));
    int32_t *volumes = table->columns[VOLUME_ID].data = td_new_array(table->rows, sizeof *volumes);
    int32_t *layers = table->columns[LAYER_ID].data = td_new_array(table->rows, sizeof *layers);
    if (!volumes || !layers)
        return td_fail_memory(error);
    for (int64_t row = 0; row < table->rows; row++) {
        const td_geometry_id unpacked = td_unpack_geometry_id(geometry[row]);
        volumes[row] = unpacked.volume_id;
        layers[row] = unpacked.layer_id;
    }
    return TD_OK;
}

static td_code unpack_modules(const td_table *table, td_column *column, td_error *error)
{
    const uint64_t *geometry = table->columns[GEOMETRY_ID].data;
    column->data = td_new_array(table->rows, td_column_value_size(column));
    for (int64_t row = 0; column->data && row < table->rows; row++) {
        const int32_t module_id = td_unpack_geometry_id(geometry[row]).module_id;
        if (column->dtype == TD_INT64)
            ((int64_t *)column->data)[row] = module_id;
        else
            ((int32_t *)column->data)[row] = module_id;
    }
    return column->data ? TD_OK : td_fail_memory(error);
}

/* Whether every row has a global position. ACTS writes zeros where it has none. */
static bool has_global_positions(const td_table *table)
{
    const td_column *global = table->columns + GLOBAL_X;
    if (!global[0].data || !global[1].data || !global[2].data)
        return false;
    const float *x = global[0].data, *y = global[1].data;
    for (int64_t row = 0; row < table->rows; row++)
        if (x[row] == 0 && y[row] == 0)
            return false;
    return true;
}

static td_code take_positions(td_event_file *file, td_table *table, td_hit_columns *hits, td_error *error)
{
    const td_column *columns = table->columns;
    const bool is_global = !columns[X].data && has_global_positions(table);
    const int first = is_global ? GLOBAL_X : X;
    if (!is_global && !columns[X].data && columns[MEASUREMENT_ID].data && columns[GEOMETRY_ID].data)
        return td_place_acts_measurements(file, hits, error);
    if (!is_global && !columns[X].data && columns[GEOMETRY_ID].data)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s: the header has no column 'x'; of ACTS's files, give EVENT-spacepoint.csv or "
                       "EVENT-measurements.csv",
                       file->path);
    for (int axis = 0; axis < 3; axis++)
        if (!columns[first + axis].data)
            return fail_header(file->path, table, columns[X + axis].name, columns[GLOBAL_X + axis].name,
                               error);
    hits->x = td_table_take(table, first);
    hits->y = td_table_take(table, first + 1);
    hits->z = td_table_take(table, first + 2);
    return TD_OK;
}

static td_code take_hits(td_event_file *file, td_table *table, td_labelled_event *event, td_error *error)
{
    const td_column *columns = table->columns;
    event->hits.count = table->rows;
    TD_TRY(take_positions(file, table, &event->hits, error));
    const int ids = columns[HIT_ID].data ? HIT_ID : MEASUREMENT_ID;
    if (!columns[ids].data)
        return fail_header(file->path, table, "hit_id", "measurement_id", error);
    td_code code = td_table_check_unique(file->path, table, ids, error);
    /* A measurement's id repeats if its strip is in several space points. */
    if (code == TD_INVALID_ARGUMENT && ids == MEASUREMENT_ID) {
        TD_TRY(td_name_acts_stereo_points(file, columns[ids].data, table->rows, error));
        code = td_table_check_unique(file->path, table, ids, error);
    }
    TD_TRY(code);
    if (!columns[VOLUME_ID].data || !columns[LAYER_ID].data) {
        if (!columns[GEOMETRY_ID].data)
            return fail_header(file->path, table,
                               columns[columns[VOLUME_ID].data ? LAYER_ID : VOLUME_ID].name, "geometry_id",
                               error);
        TD_TRY(unpack_geometry(table, error));
    }
    event->hits.volume_id = td_table_take(table, VOLUME_ID);
    event->hits.layer_id = td_table_take(table, LAYER_ID);
    event->hit_id = td_table_take(table, ids);
    return TD_OK;
}

td_code td_read_current_hits(td_event_file *file, td_labelled_event *event, td_table *more, td_error *error)
{
    *event = (td_labelled_event){0};
    td_table table = {{
        [X] = {"x", TD_FP32, .optional = true},
        {"y", TD_FP32, .optional = true},
        {"z", TD_FP32, .optional = true},
        [GLOBAL_X] = {"global_x", TD_FP32, .optional = true},
        {"global_y", TD_FP32, .optional = true},
        {"global_z", TD_FP32, .optional = true},
        [VOLUME_ID] = {"volume_id", TD_INT32, .optional = true},
        [LAYER_ID] = {"layer_id", TD_INT32, .optional = true},
        [HIT_ID] = {"hit_id", TD_INT64, .optional = true},
        [GEOMETRY_ID] = TD_ACTS_GEOMETRY_COLUMN(true),
        [MEASUREMENT_ID] = TD_ACTS_MEASUREMENT_COLUMN(true),
    }};
    int modules = -1, more_count = 0;
    for (; more && HIT_COLUMNS + more_count < TD_MAX_COLUMNS && more->columns[more_count].name;
         more_count++) {
        td_column *column = &table.columns[HIT_COLUMNS + more_count];
        *column = more->columns[more_count];
        if (strcmp(column->name, "module_id") == 0) {
            modules = more_count;
            column->optional = true; /* since a geometry id holds it too */
        }
    }
    td_code code = td_event_file_read(file, file->path, &table, error);
    if (code == TD_OK)
        code = take_hits(file, &table, event, error);
    if (code == TD_OK && modules >= 0 && !table.columns[HIT_COLUMNS + modules].data) {
        if (table.columns[GEOMETRY_ID].data)
            code = unpack_modules(&table, &table.columns[HIT_COLUMNS + modules], error);
        else if (!more->columns[modules].optional)
            code = fail_header(file->path, &table, "module_id", "geometry_id", error);
    }
    if (code == TD_OK && more)
        td_table_move(&table, HIT_COLUMNS, more_count, more);
    td_table_release(&table);
    if (code != TD_OK)
        td_labelled_event_free(event);
    return code;
}

td_code td_read_hits_and_columns(const char *path, td_labelled_event *event, td_table *more, td_error *error)
{
    td_event_file file = {path};
    const td_code code =
        td_event_file_close_single(&file, td_read_current_hits(&file, event, more, error), error);
    if (code != TD_OK)
        td_labelled_event_free(event);
    return code;
}

td_code td_read_hits(const char *path, td_labelled_event *event, td_error *error)
{
    return td_read_hits_and_columns(path, event, NULL, error);
}
