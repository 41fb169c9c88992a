#include "src/detector/locator.h"

#include <math.h>
#include <stdlib.h>

/* A grid in r and z lists the layers near each cell. In the ITk a cell is 16 by 23 mm, and has one or two. */
enum { R_CELLS = 64, Z_CELLS = 256, CELLS = R_CELLS * Z_CELLS };

typedef struct {
    float r_max, z_min, z_max;
} grid_bounds;

struct td_locator {
    const td_detector *detector;
    grid_bounds bounds;
    int32_t first[CELLS + 1]; /* cell i has the entries from first[i] up to first[i + 1] of `near` */
    int16_t near[];
};

typedef struct {
    int r_first, r_last, z_first, z_last;
} cell_range;

static int cell_along(float share, int cells)
{
    return (int)TD_MIN(TD_MAX(share * (float)cells, 0), (float)(cells - 1));
}

static int r_cell(grid_bounds bounds, float r)
{
    return cell_along(r / bounds.r_max, R_CELLS);
}

static int z_cell(grid_bounds bounds, float z)
{
    return cell_along((z - bounds.z_min) / (bounds.z_max - bounds.z_min), Z_CELLS);
}

static cell_range cells_near(grid_bounds bounds, const td_detector_layer *layer)
{
    const float reach = TD_HIT_TOLERANCE + 1; /* mm; the envelope's, and more than any rounding */
    return (cell_range){r_cell(bounds, layer->r_min - reach), r_cell(bounds, layer->r_max + reach),
                        z_cell(bounds, layer->z_min - reach), z_cell(bounds, layer->z_max + reach)};
}

static grid_bounds bounds_of(const td_detector *detector)
{
    grid_bounds bounds = {1, -1, 1}; /* never empty */
    for (const td_detector_layer *layer = detector->layers; layer < detector->layers + detector->layer_count;
         layer++)
        bounds = (grid_bounds){TD_MAX(bounds.r_max, layer->r_max), TD_MIN(bounds.z_min, layer->z_min),
                               TD_MAX(bounds.z_max, layer->z_max)};
    return bounds;
}

td_locator *td_locator_new(const td_detector *detector)
{
    const grid_bounds bounds = bounds_of(detector);
    cell_range ranges[TD_MAX_LAYERS];
    size_t entries = 0;
    for (int layer = 0; layer < detector->layer_count; layer++) {
        const cell_range range = ranges[layer] = cells_near(bounds, &detector->layers[layer]);
        entries += (size_t)(range.r_last - range.r_first + 1) * (size_t)(range.z_last - range.z_first + 1);
    }
    td_locator *locator = malloc(sizeof *locator + entries * sizeof *locator->near);
    if (!locator)
        return NULL;
    locator->detector = detector;
    locator->bounds = bounds;
    int32_t count = 0;
    for (int cell = 0; cell < CELLS; cell++) {
        const int r = cell / Z_CELLS, z = cell % Z_CELLS;
        locator->first[cell] = count;
        for (int layer = 0; layer < detector->layer_count; layer++)
            if (r >= ranges[layer].r_first && r <= ranges[layer].r_last && z >= ranges[layer].z_first &&
                z <= ranges[layer].z_last)
                locator->near[count++] = (int16_t)layer;
    }
    locator->first[CELLS] = count;
    return locator;
}

static float excess(float value, float least, float most)
{
    return TD_MAX(TD_MAX(least - value, value - most), 0);
}

int td_locator_find(const td_locator *locator, float x, float y, float z)
{
    const float r2 = x * x + y * y, r = sqrtf(r2);
    if (!isfinite(r + z))
        return -1;
    const int cell = r_cell(locator->bounds, r) * Z_CELLS + z_cell(locator->bounds, z);
    int best = -1;
    float least_gap = INFINITY, least_depth = INFINITY;
    for (int32_t at = locator->first[cell]; at < locator->first[cell + 1]; at++) {
        const td_detector_layer *layer = &locator->detector->layers[locator->near[at]];
        const td_envelope envelope = td_layer_envelope(layer);
        const float in_r = excess(r, layer->r_min, layer->r_max),
                    in_z = excess(z, layer->z_min, layer->z_max);
        const float gap = in_r * in_r + in_z * in_z;
        const float depth = fabsf(layer->is_barrel ? r - (layer->r_min + layer->r_max) / 2
                                                   : z - (layer->z_min + layer->z_max) / 2);
        if (TD_IS_INSIDE(envelope, r2, z) && (gap < least_gap || (gap == least_gap && depth < least_depth))) {
            best = locator->near[at];
            least_gap = gap;
            least_depth = depth;
        }
    }
    return best;
}
