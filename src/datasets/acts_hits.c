#include "src/datasets/acts_hits.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/array.h"
#include "common/ids.h"
#include "src/io/files.h"

enum { GEOMETRY_ID, LOCAL }; /* columns of the measurements */
/* Columns of detectors.csv, after GEOMETRY_ID. */
enum { BOUNDS_TYPE = 1, CENTRE, U_AXIS = CENTRE + 3, V_AXIS = U_AXIS + 3 };

td_code td_reread_hits(td_event_file *file, int64_t count, td_table *table, td_error *error)
{
    TD_TRY(td_event_file_read(file, file->path, table, error));
    return table->rows == count
               ? TD_OK
               : td_fail(error, TD_FAILED_PRECONDITION, "%s changed while it was being read", file->path);
}

static td_code read_surfaces(const char *path, td_table *surfaces, td_error *error)
{
    char table_path[PATH_MAX];
    if (!td_path_beside(path, "measurements", "detectors", table_path) || !td_find_either_form(table_path)) {
        const char *slash = strrchr(path, '/');
        snprintf(table_path, sizeof table_path, "%.*sdetectors.csv", slash ? (int)(slash + 1 - path) : 0,
                 path);
    }
    if (!td_find_either_form(table_path))
        return td_fail(error, TD_NOT_FOUND,
                       "%s has only local positions, and so needs ACTS's detectors.csv in its folder", path);
    return td_table_read(table_path, surfaces, error);
}

static double value_at(const td_table *table, int column, int64_t row)
{
    return ((const double *)table->columns[column].data)[row];
}

/* Turns one measurement's local coordinates into global ones. On a disc or an annulus they are r and phi. */
static void place(const td_table *points, int64_t row, const td_table *surfaces, int32_t surface,
                  float **axes)
{
    const int32_t bounds = ((const int32_t *)surfaces->columns[BOUNDS_TYPE].data)[surface];
    const bool is_polar =
        bounds == TD_ACTS_DISC || bounds == TD_ACTS_DISC_TRAPEZOID || bounds == TD_ACTS_ANNULUS;
    const double first = value_at(points, LOCAL, row), second = value_at(points, LOCAL + 1, row);
    const double u = is_polar ? first * cos(second) : first, v = is_polar ? first * sin(second) : second;
    for (int i = 0; i < 3; i++)
        axes[i][row] =
            (float)(value_at(surfaces, CENTRE + i, surface) + u * value_at(surfaces, U_AXIS + i, surface) +
                    v * value_at(surfaces, V_AXIS + i, surface));
}

static td_code place_all(const char *path, const td_table *points, const td_table *surfaces,
                         td_hit_columns *hits, td_error *error)
{
    float *axes[3];
    hits->x = axes[0] = td_new_array(hits->count, sizeof(float));
    hits->y = axes[1] = td_new_array(hits->count, sizeof(float));
    hits->z = axes[2] = td_new_array(hits->count, sizeof(float));
    if (!axes[0] || !axes[1] || !axes[2])
        return td_fail_memory(error);
    td_id_index index;
    td_code code = td_id_index_build(surfaces->columns[GEOMETRY_ID].data, surfaces->rows, &index, error);
    const uint64_t *modules = points->columns[GEOMETRY_ID].data;
    for (int64_t row = 0; code == TD_OK && row < hits->count; row++) {
        const int32_t surface = td_id_index_find(&index, modules[row]);
        if (surface >= 0)
            place(points, row, surfaces, surface, axes);
        if (!isfinite(axes[0][row] + axes[1][row] + axes[2][row]))
            code = td_fail(error, TD_INVALID_ARGUMENT, "%s: line %d: the position is out of range", path,
                           points->lines[row]);
        else if (surface < 0)
            code =
                td_fail(error, TD_INVALID_ARGUMENT,
                        "%s: line %d: detectors.csv lacks this geometry_id; it is cut short, or of another "
                        "detector",
                        path, points->lines[row]);
    }
    free(index.slots);
    return code;
}

td_code td_place_acts_measurements(td_event_file *file, td_hit_columns *hits, td_error *error)
{
    td_table points = {{{"geometry_id", TD_UINT64}, {"local0", TD_FP64}, {"local1", TD_FP64}}};
    td_table surfaces = {{{"geometry_id", TD_UINT64}, {"bounds_type", TD_INT32}}};
    static const char *const names[] = {"cx",     "cy",     "cz",     "rot_xu", "rot_yu",
                                        "rot_zu", "rot_xv", "rot_yv", "rot_zv"};
    for (size_t i = 0; i < TD_COUNT(names); i++)
        surfaces.columns[CENTRE + i] = (td_column){names[i], TD_FP64};
    td_code code = td_reread_hits(file, hits->count, &points, error);
    if (code != TD_OK)
        td_error_context(error, "with no column 'x' or 'global_x', hits need local positions");
    else
        code = read_surfaces(file->path, &surfaces, error);
    if (code == TD_OK)
        code = place_all(file->path, &points, &surfaces, hits, error);
    td_table_release(&points);
    td_table_release(&surfaces);
    return code;
}

static void name_pairs(const td_id_groups *firsts, const uint64_t *seconds, int64_t count, int64_t *names)
{
    const uint64_t base = 1000000000; /* a power of ten, so that a person can read both ids in the result */
    const uint64_t *ids = firsts->index.ids;
    for (int64_t row = 0; row < count; row++) {
        const bool is_shared = firsts->next[td_id_index_find(&firsts->index, ids[row])] >= 0;
        names[row] = (int64_t)(ids[row] + (is_shared && seconds[row] < base ? seconds[row] * base : 0));
    }
}

td_code td_name_acts_stereo_points(td_event_file *file, int64_t *ids, int64_t count, td_error *error)
{
    td_table points = {{TD_ACTS_MEASUREMENT_COLUMN(false), TD_ACTS_SECOND_MEASUREMENT_COLUMN}};
    td_id_groups firsts = {0};
    td_code code = td_reread_hits(file, count, &points, error);
    if (code == TD_OK)
        code = td_id_groups_build(points.columns[0].data, count, &firsts, error);
    if (code == TD_OK && points.columns[1].data)
        name_pairs(&firsts, points.columns[1].data, count, ids);
    td_id_groups_free(&firsts);
    td_table_release(&points);
    return code;
}
