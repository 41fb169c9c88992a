#include "src/detector/field_file.h"

#include <stddef.h>
#include <stdlib.h>

#include "src/core/settings.h"

enum { MAX_TESLA = 100 }; /* beyond any detector's magnet, so a field in gauss is refused */

td_code td_read_field_points(json_t *points, td_detector *detector, td_error *error)
{
    if (json_array_size(points) < 1 || json_array_size(points) > TD_MAX_FIELD_POINTS)
        return td_fail(error, TD_INVALID_ARGUMENT, "'field' must list 1 to %d pairs of |z| and tesla",
                       TD_MAX_FIELD_POINTS);
    detector->field_count = (int)json_array_size(points);
    for (int i = 0; i < detector->field_count; i++) {
        float *point = detector->field[i];
        const td_setting setting = {"[|z|, tesla]", TD_SETTING_FLOAT, point, -MAX_TESLA, TD_MAX_LENGTH, 2};
        if (td_setting_read(json_array_get(points, (size_t)i), &setting, error) != TD_OK)
            return td_error_context(error, "field[%d]", i);
        if (point[0] < 0 || (i > 0 && point[0] <= detector->field[i - 1][0]) || point[1] > MAX_TESLA)
            return td_fail(error, TD_INVALID_ARGUMENT,
                           "field[%d]: |z| must rise from 0 or more, and the field be at most %d T", i,
                           MAX_TESLA);
    }
    return TD_OK;
}

static td_code set_axis(const char *key, const float range[2], size_t count, td_field_axis *axis,
                        td_error *error)
{
    if (count < 2 || count > TD_MAX_FIELD_NODES)
        return td_fail(error, TD_INVALID_ARGUMENT, "'bz' must have 2 to %d rows, of 2 to %d numbers each",
                       TD_MAX_FIELD_NODES, TD_MAX_FIELD_NODES);
    if (range[1] - range[0] < 1)
        return td_fail(error, TD_INVALID_ARGUMENT, "'%s' must be [least, greatest], in mm", key);
    *axis = (td_field_axis){range[0], (float)(count - 1) / (range[1] - range[0]), (int32_t)count};
    return TD_OK;
}

static td_code read_row(const char *key, json_t *rows, int row, int count, float *values, td_error *error)
{
    const td_setting setting = {"the row", TD_SETTING_FLOAT, values, -MAX_TESLA, MAX_TESLA, count};
    return td_setting_read(json_array_get(rows, (size_t)row), &setting, error) == TD_OK
               ? TD_OK
               : td_error_context(error, "%s[%d]", key, row);
}

static float node_place(td_field_axis axis, int node)
{
    return axis.start + (float)node / axis.per_mm;
}

/* Folds the radial field into the map. A track from the origin moves z / r along the beam for each mm
 * outwards, so the field that bends it in phi is Bz - Br z / r. */
static td_code fold_in_radial(json_t *rows, const td_field_map *map, float *tesla, td_error *error)
{
    if (json_array_size(rows) != (size_t)map->z.count)
        return td_fail(error, TD_INVALID_ARGUMENT, "'br' must have as many rows as 'bz'");
    for (int row = 0; row < map->z.count; row++) {
        float radial[TD_MAX_FIELD_NODES];
        TD_TRY(read_row("br", rows, row, map->r.count, radial, error));
        for (int i = 0; i < map->r.count; i++) {
            /* On the axis Br / r is 0 / 0. It is nearly constant there, so the next node stands in. */
            const int node = node_place(map->r, i) < 0.5F / map->r.per_mm ? 1 : i;
            *tesla++ -= radial[node] * node_place(map->z, row) / node_place(map->r, node);
        }
    }
    return TD_OK;
}

td_code td_read_field_map(json_t *object, td_detector *detector, td_error *error)
{
    float r[2], z[2];
    json_t *axial = NULL, *radial = NULL;
    const td_setting settings[] = {
        {"r", TD_SETTING_FLOAT, r, 0, TD_MAX_LENGTH, 2, .required = true},
        {"z", TD_SETTING_FLOAT, z, -TD_MAX_LENGTH, TD_MAX_LENGTH, 2, .required = true},
        {"bz", TD_SETTING_ARRAY, &axial, .required = true},
        {"br", TD_SETTING_ARRAY, &radial},
    };
    td_field_map *map = &detector->field_map;
    TD_TRY(td_settings_read(object, settings, TD_COUNT(settings), error));
    TD_TRY(set_axis("z", z, json_array_size(axial), &map->z, error));
    TD_TRY(set_axis("r", r, json_array_size(json_array_get(axial, 0)), &map->r, error));
    float *tesla = calloc((size_t)map->z.count * (size_t)map->r.count, sizeof *tesla);
    map->tesla = tesla;
    if (!tesla)
        return td_fail_memory(error);
    for (int row = 0; row < map->z.count; row++)
        TD_TRY(read_row("bz", axial, row, map->r.count, tesla + (ptrdiff_t)row * map->r.count, error));
    return radial ? fold_in_radial(radial, map, tesla, error) : TD_OK;
}
