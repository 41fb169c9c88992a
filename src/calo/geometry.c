#include "src/calo/geometry.h"

#include <math.h>
#include <string.h>

#include "common/array.h"
#include "src/io/pages.h"
#include "src/io/table.h"

enum { CELL_ID, ETA, PHI, NOISE };
enum { MAX_ETA = 20 };

typedef td_code table_taker(td_table *table, td_calo_geometry *geometry, td_error *error);

static td_code take_cells(td_table *table, td_calo_geometry *geometry, td_error *error)
{
    if (table->rows < 1 || table->rows > TD_MAX_CALO_CELLS)
        return td_fail(error, TD_INVALID_ARGUMENT, "there must be from 1 to %d cells", TD_MAX_CALO_CELLS);
    const int32_t *ids = table->columns[CELL_ID].data;
    const float *eta = table->columns[ETA].data, *phi = table->columns[PHI].data;
    td_cell_direction *directions = td_new_array(table->rows, sizeof *directions);
    *geometry =
        (td_calo_geometry){td_table_take(table, NOISE), directions, .cell_count = (int32_t)table->rows};
    if (!directions)
        return td_fail_memory(error);
    for (int32_t row = 0; row < table->rows; row++) {
        const char *fault = ids[row] != row             ? "'cell_id' must be the number of its row, from 0"
                            : geometry->noise[row] <= 0 ? "'noise' must be above zero"
                            : fabsf(eta[row]) > MAX_ETA ? "'eta' must be from -20 to 20"
                            : fabsf(phi[row]) > 2.01 * M_PI ? "'phi' must be in radians, from -2 pi to 2 pi"
                                                            : NULL;
        if (fault)
            return td_fail(error, TD_INVALID_ARGUMENT, "line %d: %s", table->lines[row], fault);
        const double turns = fabsf(phi[row]) > (float)M_PI ? copysign(1, phi[row]) : 0;
        directions[row] = (td_cell_direction){eta[row], (float)(phi[row] - turns * 2 * M_PI)};
    }
    return TD_OK;
}

static td_code count_neighbours(const td_table *table, int32_t cells, int32_t *first, td_error *error)
{
    const int32_t *a = table->columns[0].data, *b = table->columns[1].data;
    for (int64_t row = 0; row < table->rows; row++) {
        if (TD_MIN(a[row], b[row]) < 0 || TD_MAX(a[row], b[row]) >= cells || a[row] == b[row])
            return td_fail(error, TD_INVALID_ARGUMENT,
                           "line %d: a pair must be two different cells, from 0 to %d", table->lines[row],
                           cells - 1);
        first[a[row] + 1]++;
        first[b[row] + 1]++;
    }
    for (int32_t cell = 0; cell < cells; cell++)
        first[cell + 1] += first[cell];
    return TD_OK;
}

/* Lists each cell's neighbours in rising order. Being neighbours is symmetric, so transposing the unsorted
 * lists gives the same lists, sorted. */
static void sort_neighbours(const td_table *table, const td_calo_geometry *geometry, int32_t *cursors,
                            int32_t *unsorted, int32_t *sorted)
{
    const int32_t *a = table->columns[0].data, *b = table->columns[1].data,
                  *first = geometry->first_neighbour;
    const size_t bytes = (size_t)geometry->cell_count * sizeof *cursors;
    memcpy(cursors, first, bytes);
    for (int64_t row = 0; row < table->rows; row++) {
        unsorted[cursors[a[row]]++] = b[row];
        unsorted[cursors[b[row]]++] = a[row];
    }
    memcpy(cursors, first, bytes);
    for (int32_t cell = 0; cell < geometry->cell_count; cell++)
        for (int32_t at = first[cell]; at < first[cell + 1]; at++)
            sorted[cursors[unsorted[at]]++] = cell;
}

static td_code take_neighbours(td_table *table, td_calo_geometry *geometry, td_error *error)
{
    const int32_t cells = geometry->cell_count;
    int32_t *first = td_new_array(cells + 1, sizeof *first), *cursors = td_new_array(cells, sizeof *cursors);
    int32_t *sorted = td_new_large_array(2 * table->rows, sizeof *sorted);
    int32_t *unsorted = td_new_large_array(2 * table->rows, sizeof *unsorted);
    geometry->first_neighbour = first;
    geometry->neighbours = sorted;
    const bool has_room = first && cursors && sorted && unsorted;
    const td_code code = has_room ? count_neighbours(table, cells, first, error) : td_fail_memory(error);
    if (has_room && code == TD_OK)
        sort_neighbours(table, geometry, cursors, unsorted, sorted);
    free(cursors);
    free(unsorted);
    return code;
}

static td_code read_table(td_model *model, const char *path, td_table *table, table_taker *take,
                          td_calo_geometry *geometry, td_error *error)
{
    char *text = NULL;
    size_t size = 0;
    TD_TRY(td_model_read_file(model, path, &text, &size, error));
    td_code code = td_table_parse(text, size, table, error);
    free(text);
    if (code == TD_OK)
        code = take(table, geometry, error);
    td_table_release(table);
    return code == TD_OK ? TD_OK : td_error_context(error, "%s", path);
}

td_code td_calo_geometry_load(td_model *model, const char *cells, const char *neighbours,
                              td_calo_geometry *geometry, td_error *error)
{
    td_table cell_table = {{{"cell_id", TD_INT32}, {"eta", TD_FP32}, {"phi", TD_FP32}, {"noise", TD_FP32}}};
    td_table pair_table = {{{"cell_a", TD_INT32}, {"cell_b", TD_INT32}}};
    TD_TRY(read_table(model, cells, &cell_table, take_cells, geometry, error));
    return read_table(model, neighbours, &pair_table, take_neighbours, geometry, error);
}

void td_calo_geometry_release(td_calo_geometry *geometry)
{
    free((void *)geometry->noise);
    free((void *)geometry->directions);
    free((void *)geometry->first_neighbour);
    free((void *)geometry->neighbours);
}

td_code td_calo_geometry_place(const td_calo_geometry *geometry, td_device *device, td_calo_geometry *placed,
                               td_error *error)
{
    const size_t cells = (size_t)geometry->cell_count, links = (size_t)geometry->first_neighbour[cells];
    const void *arrays[] = {geometry->noise, geometry->directions, geometry->first_neighbour,
                            geometry->neighbours};
    const size_t bytes[] = {cells * sizeof(float), cells * sizeof(td_cell_direction),
                            (cells + 1) * sizeof(int32_t), links * sizeof(int32_t)};
    void *kept[TD_COUNT(arrays)] = {NULL};
    td_code code = TD_OK;
    for (size_t i = 0; code == TD_OK && i < TD_COUNT(arrays); i++)
        code = device->ops->keep(device, arrays[i], bytes[i], &kept[i], error);
    *placed = (td_calo_geometry){kept[0], kept[1], kept[2], kept[3], geometry->cell_count};
    return code;
}

void td_calo_geometry_evict(td_device *device, td_calo_geometry *placed)
{
    device->ops->discard(device, (void *)placed->noise);
    device->ops->discard(device, (void *)placed->directions);
    device->ops->discard(device, (void *)placed->first_neighbour);
    device->ops->discard(device, (void *)placed->neighbours);
}
