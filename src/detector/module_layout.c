/* Lays out the modules of a detector that has no table: those that its file describes, or else tiles. */
#include <math.h>

#include "common/array.h"
#include "src/detector/modules.h"

typedef struct {
    double half_width, half_length; /* mm: the largest that a tile may be */
    double thickness, pitch[2];
} sensor_type;

/* The sizes, in mm, of TrackML's pixel and short-strip modules. */
static const sensor_type pixels = {8.4, 36, 0.15, {0.05, 0.05625}}, strips = {24, 54, 0.25, {0.08, 1.2}};
/* The angle, in radians, and the gap, in mm, between the two sides of a stereo pair. */
static const double stereo_angle = 0.04, stereo_gap = 2;
static const double margin = 1.04; /* a tile is this much wider than its share, so that neighbours overlap */

typedef struct {
    td_module_table *table; /* while its `modules` is NULL, modules are only counted */
    int layer;
    int32_t last_id;
    const sensor_type *sensor;
    bool is_stereo;
} layout;

static void append(layout *out, td_sensor_module module)
{
    module.id = ++out->last_id;
    if (out->table->modules)
        out->table->modules[out->table->count] = module;
    out->table->count++;
}

/* Rounds a half size up, so that the module is a whole number of cells long. */
static double in_whole_cells(double half_size, double pitch)
{
    const double rounding = 1e-9;
    return ceil(2 * half_size / pitch - rounding) * pitch / 2;
}

/* Completes a module that has its centre, its axes u and v, and its sizes, and appends it; or appends the two
 * sides of a stereo pair in its place. */
static void add_module(layout *out, td_sensor_module module)
{
    const double *u = module.axes[0], *v = module.axes[1];
    for (int i = 0; i < 3; i++)
        module.axes[2][i] = u[(i + 1) % 3] * v[(i + 2) % 3] - u[(i + 2) % 3] * v[(i + 1) % 3];
    module.layer = out->layer;
    module.partner_id = -1;
    module.thickness = out->sensor->thickness;
    module.half_length = in_whole_cells(module.half_length, out->sensor->pitch[1]);
    for (int i = 0; i < 2; i++) {
        module.pitch[i] = out->sensor->pitch[i];
        module.half_widths[i] = in_whole_cells(module.half_widths[i], out->sensor->pitch[0]);
    }
    if (!out->is_stereo) {
        append(out, module);
        return;
    }
    module.pitch[1] = 2 * module.half_length;
    for (int side = -1; side <= 1; side += 2) {
        td_sensor_module turned = module;
        const double cosine = cos(stereo_angle / 2), sine = side * sin(stereo_angle / 2);
        for (int i = 0; i < 3; i++) {
            turned.centre[i] += side * stereo_gap / 2 * module.axes[2][i];
            turned.axes[0][i] = cosine * u[i] + sine * v[i];
            turned.axes[1][i] = cosine * v[i] - sine * u[i];
        }
        turned.partner_id = out->last_id + 1 - side;
        append(out, turned);
    }
}

/* How many tiles go round at radius `r`. It is even, so that their depths alternate all the way round, and at
 * least 8. */
static int modules_around(double r, double half_width)
{
    return (int)fmin(2 * fmax(ceil(M_PI * r * margin / half_width / 2), 4), TD_MAX_MODULES);
}

/* Staggers a tile by its numbers around and along the layer. Neighbours get four different depths between -1
 * and 1. */
static double depth_of(int around, int along)
{
    return (around % 2 - 0.5) + (along % 2 - 0.5) / 2;
}

/* A module's centre and axes. In a barrel, `along` is z and `depth` is r. On a disc it is the other way
 * round. */
static td_sensor_module module_at(const td_detector_layer *layer, double phi, double along, double depth)
{
    const double x = cos(phi), y = sin(phi), r = layer->is_barrel ? depth : along;
    return (td_sensor_module){
        .centre = {r * x, r * y, layer->is_barrel ? along : depth},
        .axes = {{-y, x, 0}, {layer->is_barrel ? 0 : x, layer->is_barrel ? 0 : y, layer->is_barrel}}};
}

/* In a barrel, neighbours take turns at two radii. On a disc, where several may overlap, each ring has four
 * depths of its own. */
static void place_rings(td_module_table *table, int index, const td_detector_layer *layer)
{
    const td_module_rings *rings = &layer->modules;
    const sensor_type sensor = {rings->cells[0] * rings->pitch[0] / 2,
                                rings->cells[1] * rings->pitch[1] / 2,
                                rings->thickness,
                                {rings->pitch[0], rings->pitch[1]}};
    layout out = {table, index, 0, &sensor};
    const double r_range[] = {layer->r_min, layer->r_max}, z_range[] = {layer->z_min, layer->z_max};
    const double *span = layer->is_barrel ? z_range : r_range, *depths = layer->is_barrel ? r_range : z_range;
    const int levels = layer->is_barrel ? 2 : 4 * rings->ring_count;
    for (int ring = 0; ring < rings->ring_count; ring++) {
        const double share = rings->ring_count > 1 ? (double)ring / (rings->ring_count - 1) : 0.5;
        const double along =
            span[0] + sensor.half_length + share * (span[1] - span[0] - 2 * sensor.half_length);
        for (int i = 0; i < rings->around[ring] && table->count <= TD_MAX_MODULES; i++) {
            const int level = layer->is_barrel ? i % 2 : 4 * ring + i % 4;
            td_sensor_module module = module_at(layer, 2 * M_PI * i / rings->around[ring], along,
                                                depths[0] + (depths[1] - depths[0]) * (level + 0.5) / levels);
            module.half_widths[0] = module.half_widths[1] = sensor.half_width;
            module.half_length = sensor.half_length;
            add_module(&out, module);
        }
    }
}

static void tile_layer(layout *out, const td_detector_layer *layer)
{
    const double r_range[] = {layer->r_min, layer->r_max}, z_range[] = {layer->z_min, layer->z_max};
    const double *span = layer->is_barrel ? z_range : r_range, *depths = layer->is_barrel ? r_range : z_range;
    const int rings =
        (int)fmin(fmax(ceil((span[1] - span[0]) / (2 * out->sensor->half_length)), 1), TD_MAX_MODULES);
    const double half = (span[1] - span[0]) / (2 * rings), middle = (depths[0] + depths[1]) / 2;
    const double max_stagger = 3; /* mm: a thick layer's tiles still lie close together */
    const double stagger = fmin((depths[1] - depths[0]) / 4, max_stagger);
    for (int ring = 0; ring < rings; ring++) {
        const double along = span[0] + (2 * ring + 1) * half;
        const double ends[] = {layer->is_barrel ? middle : along - half,
                               layer->is_barrel ? middle : along + half};
        const int count = modules_around(ends[1], out->sensor->half_width);
        const double spread = margin * tan(M_PI / count);
        for (int i = 0; i < count && out->table->count <= TD_MAX_MODULES; i++) {
            td_sensor_module module =
                module_at(layer, 2 * M_PI * i / count, along, middle + stagger * depth_of(i, ring));
            module.half_widths[0] = spread * ends[0];
            module.half_widths[1] = spread * ends[1];
            module.half_length = half + out->sensor->pitch[1];
            add_module(out, module);
        }
    }
}

static void tile_detector(const td_detector *detector, bool stereo, td_module_table *table)
{
    table->count = 0;
    for (int i = 0; i < detector->layer_count; i++) {
        const td_detector_layer *layer = &detector->layers[i];
        if (layer->modules.ring_count > 0)
            place_rings(table, i, layer);
        else
            tile_layer(
                &(layout){table, i, 0, layer->is_pixel ? &pixels : &strips, stereo && !layer->is_pixel},
                layer);
    }
}

static td_code lay_out(const td_detector *detector, bool stereo, td_module_table *table, td_error *error)
{
    tile_detector(detector, stereo, table);
    if (table->count > TD_MAX_MODULES)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "the detector would need more than %d modules",
                       TD_MAX_MODULES);
    table->modules = td_new_array(table->count, sizeof *table->modules);
    if (!table->modules)
        return td_fail_memory(error);
    tile_detector(detector, stereo, table);
    return td_module_table_index(table, detector, error);
}

td_code td_module_table_make(const td_detector *detector, bool stereo, td_module_table **table,
                             td_error *error)
{
    *table = calloc(1, sizeof **table);
    const td_code code = *table ? lay_out(detector, stereo, *table, error) : td_fail_memory(error);
    if (code != TD_OK) {
        td_module_table_free(*table);
        *table = NULL;
    }
    return code;
}
