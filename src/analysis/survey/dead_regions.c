#include "src/analysis/survey/dead_regions.h"

#include <math.h>

#include "common/array.h"

/* A layer is mapped in rows along z or r, and columns in phi. */
enum { ROWS = 96, COLUMNS = 256 };
enum { MOST_PATCHES = 64 }; /* in one layer, since following tries each of them at every miss */

typedef struct {
    bool has_hit[ROWS][COLUMNS];
    int64_t row_hits[ROWS];
} hit_map;

typedef struct {
    int row, column;
} cell;

/* Columns may be up to a turn below 0 or above COLUMNS. */
typedef struct {
    int rows[2], columns[2]; /* the first and the last */
    double expected;         /* hits, if it were alive */
} rectangle;

static const float *ends_of(const td_detector_layer *layer, float ends[2])
{
    ends[0] = layer->is_barrel ? layer->z_min : layer->r_min;
    ends[1] = layer->is_barrel ? layer->z_max : layer->r_max;
    return ends;
}

static cell cell_of(const td_detector_layer *layer, float x, float y, float z)
{
    float ends[2];
    const float along = (layer->is_barrel ? z : sqrtf(x * x + y * y)) - *ends_of(layer, ends);
    return (cell){(int)fminf(fmaxf(along / (ends[1] - ends[0]) * ROWS, 0), ROWS - 1),
                  (int)((atan2f(y, x) / (2 * M_PI) + 1) * COLUMNS) % COLUMNS};
}

/* Narrows a rectangle to the empty columns of one more row, on either side of `column`. Returns false if that
 * one has a hit. */
static bool add_row(const hit_map *map, int row, int column, rectangle *area, double *hits)
{
    const bool *has_hit = map->has_hit[row];
    int first = column, last = column;
    if (has_hit[column])
        return false;
    while (first > area->columns[0] && !has_hit[(first - 1 + COLUMNS) % COLUMNS])
        first--;
    while (last < area->columns[1] && last - first + 1 < COLUMNS && !has_hit[(last + 1) % COLUMNS])
        last++;
    *hits += (double)map->row_hits[row];
    *area = (rectangle){{TD_MIN(area->rows[0], row), TD_MAX(area->rows[1], row)},
                        {first, last},
                        *hits * (last - first + 1) / fmax(COLUMNS - (last - first + 1), COLUMNS / 4.0)};
    return true;
}

/* The empty rectangle about a cell in which the most hits would be expected. */
static rectangle widest_gap(const hit_map *map, cell at)
{
    rectangle best = {0}, low = {{at.row, at.row}, {at.column - COLUMNS + 1, at.column + COLUMNS - 1}};
    double low_hits = 0;
    for (int first = at.row; first >= 0 && add_row(map, first, at.column, &low, &low_hits); first--) {
        rectangle whole = low;
        double hits = low_hits;
        for (int last = at.row;
             last == at.row || (last < ROWS && add_row(map, last, at.column, &whole, &hits)); last++)
            best = whole.expected > best.expected ? whole : best;
    }
    return best;
}

/* The cells about a gap are partly dead too, so the patch takes half of each. */
static td_dead_patch patch_of(const td_detector *detector, int layer, rectangle gap)
{
    float ends[2];
    const float start = *ends_of(&detector->layers[layer], ends), height = (ends[1] - start) / ROWS;
    const float width = 2 * (float)M_PI / COLUMNS;
    return (td_dead_patch){
        layer,
        TD_NO_MODULE,
        remainderf(width * (float)(gap.columns[0] + gap.columns[1] + 1) / 2, 2 * (float)M_PI),
        fminf(width * (float)(gap.columns[1] - gap.columns[0] + 2) / 2, (float)M_PI),
        {start + height * ((float)gap.rows[0] - 0.5F), start + height * ((float)gap.rows[1] + 1.5F)}};
}

static void search_layer(td_detector *detector, int layer, const hit_map *map, const td_miss *misses,
                         int64_t count)
{
    /* Hits come in clumps, so chance leaves larger gaps than Poisson's law says. One this large is rare. */
    const double least_expected = 20;
    const int first = detector->first_dead[layer] = detector->dead_count;
    int *end = &detector->first_dead[layer + 1];
    *end = first;
    for (const td_miss *miss = misses; miss < misses + count && *end - first < MOST_PATCHES; miss++) {
        if (miss->layer != layer || *end == TD_MAX_DEAD_MODULES ||
            td_detector_is_dead(detector, layer, TD_NO_MODULE, miss->point))
            continue;
        const float *point = miss->point;
        const rectangle gap =
            widest_gap(map, cell_of(&detector->layers[layer], point[0], point[1], point[2]));
        if (gap.expected >= least_expected) {
            detector->dead[*end] = patch_of(detector, layer, gap);
            detector->dead_count = ++*end;
        }
    }
}

td_code td_find_dead_regions(const td_surveyor *surveyor, const td_miss *misses, int64_t count,
                             td_error *error)
{
    td_detector *detector = surveyor->detector;
    td_dead_patch *room = reallocarray(detector->dead, TD_MAX_DEAD_MODULES, sizeof *room);
    if (!room)
        return td_fail_memory(error);
    detector->dead = room;
    hit_map *maps = td_new_array(detector->layer_count, sizeof *maps);
    if (!maps)
        return td_fail_memory(error);
    for (int i = 0; i < surveyor->input->event_count; i++) {
        const td_hit_columns *hits = &surveyor->input->events[i].labelled.hits;
        for (int64_t row = 0; row < hits->count; row++) {
            const int layer = td_layer_of(detector, hits, row);
            const cell at = cell_of(&detector->layers[layer], hits->x[row], hits->y[row], hits->z[row]);
            maps[layer].has_hit[at.row][at.column] = true;
            maps[layer].row_hits[at.row]++;
        }
    }
    detector->dead_count = 0;
    for (int layer = 0; layer < detector->layer_count; layer++)
        search_layer(detector, layer, &maps[layer], misses, count);
    free(maps);
    return TD_OK;
}
