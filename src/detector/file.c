#include "src/detector/file.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/installed.h"
#include "src/core/settings.h"
#include "src/detector/dead_file.h"
#include "src/detector/field_file.h"
#include "src/io/files.h"

enum { DETECTOR_FORMAT = 1 };
enum { UNSET = -1 };
enum { BARREL, DISC };
enum { PIXEL, STRIP };

/* A layer, volume or support as the file gives it. A layer starts as a copy of its volume, which so gives its
 * defaults. */
typedef struct {
    td_detector_layer layer;
    int shape, sensor, mirror_volume_id, mirror_layer_id;
    float r[2], z[2];
    json_t *layers;
} layer_entry;

typedef enum { SUPPORT, LAYER, VOLUME } entry_role;

/* The defaults are those of a typical pixel layer. */
static const layer_entry default_entry = {
    .layer = {.material = 0.02F, .resolution = {0.015F, 0.015F}, .efficiency = 1},
    .shape = UNSET,
    .mirror_volume_id = UNSET,
    .mirror_layer_id = UNSET,
    .r = {1, 0}, /* empty until given */
    .z = {1, 0},
};

static td_code read_rings(json_t *list, td_module_rings *modules, td_error *error)
{
    if (json_array_size(list) > TD_MAX_MODULE_RINGS)
        return td_fail(error, TD_INVALID_ARGUMENT, "'module_rings' has at most %d rings",
                       TD_MAX_MODULE_RINGS);
    modules->ring_count = (int)json_array_size(list);
    for (int i = 0; i < modules->ring_count; i++)
        TD_TRY(td_setting_read(json_array_get(list, (size_t)i),
                               &(td_setting){"module_rings", TD_SETTING_INT, &modules->around[i], 1, 4096},
                               error));
    return TD_OK;
}

static td_code read_strip_rings(json_t *list, td_detector_layer *layer, td_error *error)
{
    if (json_array_size(list) > TD_MAX_STRIP_RINGS)
        return td_fail(error, TD_INVALID_ARGUMENT, "'strip_rings' has at most %d rings", TD_MAX_STRIP_RINGS);
    layer->strip_ring_count = (int)json_array_size(list);
    for (int i = 0; i < layer->strip_ring_count; i++) {
        td_strip_ring *ring = &layer->strip_rings[i];
        *ring = (td_strip_ring){TD_MAX_LENGTH};
        int modules = 0;
        const td_setting settings[] = {
            {"max_r", TD_SETTING_FLOAT, &ring->max_r, 0, TD_MAX_LENGTH,
             .required = i + 1 < layer->strip_ring_count},
            {"modules", TD_SETTING_INT, &modules, 6, TD_MAX_RING_MODULES, .required = true},
            {"phi", TD_SETTING_FLOAT, &ring->phi, -2 * M_PI, 2 * M_PI},
        };
        if (td_settings_read(json_array_get(list, (size_t)i), settings, TD_COUNT(settings), error) != TD_OK)
            return td_error_context(error, "strip_rings[%d]", i);
        if (i > 0 && ring->max_r <= ring[-1].max_r)
            return td_fail(error, TD_INVALID_ARGUMENT,
                           "strip_rings[%d]: 'max_r' must be above that of the ring before", i);
        ring->modules = (float)modules;
    }
    return TD_OK;
}

static td_code check_modules(const td_detector_layer *layer, td_error *error)
{
    const td_module_rings *modules = &layer->modules;
    const double *cells = modules->cells,
                 span = layer->is_barrel ? layer->z_max - layer->z_min : layer->r_max - layer->r_min;
    if (modules->ring_count == 0)
        return TD_OK;
    if (cells[0] == 0 || cells[0] != floor(cells[0]) || cells[1] != floor(cells[1]) || modules->pitch[0] == 0)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "'module_rings' needs 'module_pitch', and whole numbers in 'module_cells'");
    return cells[1] * modules->pitch[1] <= span + TD_HIT_TOLERANCE
               ? TD_OK
               : td_fail(error, TD_INVALID_ARGUMENT,
                         "its modules are longer than the layer; lengths are in mm");
}

static td_code read_entry(json_t *object, entry_role role, layer_entry *entry, td_error *error)
{
    static const char *const shapes[] = {"barrel", "disc", NULL}, *const sensors[] = {"pixel", "strip", NULL};
    td_detector_layer *layer = &entry->layer;
    json_t *rings = NULL, *strip_rings = NULL;
    const td_setting settings[] = {
        {"shape", TD_SETTING_CHOICE, &entry->shape, .choices = shapes},
        {"r", TD_SETTING_FLOAT, entry->r, 1, TD_MAX_LENGTH, 2},
        {"z", TD_SETTING_FLOAT, entry->z, -TD_MAX_LENGTH, TD_MAX_LENGTH, 2},
        {"material", TD_SETTING_FLOAT, &layer->material, 0, 1},
        {"scattering", TD_SETTING_FLOAT, &layer->scattering, 1e-6, 1},
        /* Not for supports. */
        {"sensor", TD_SETTING_CHOICE, &entry->sensor, .choices = sensors},
        {"resolution", TD_SETTING_FLOAT, layer->resolution, 0, 100, 2},
        {"depth_error", TD_SETTING_FLOAT, &layer->depth_error, 0, 2},
        {"phi_shift", TD_SETTING_FLOAT, &layer->phi_shift, -1, 1},
        {"efficiency", TD_SETTING_FLOAT, &layer->efficiency, 0, 1},
        {"overlap", TD_SETTING_FLOAT, &layer->overlap, 0, 3},
        {"noise", TD_SETTING_FLOAT, &layer->noise, 0, 100000},
        {"strip_rings", TD_SETTING_ARRAY, &strip_rings},
        {"module_rings", TD_SETTING_ARRAY, &rings},
        {"module_cells", TD_SETTING_DOUBLE, layer->modules.cells, 1, TD_MAX_MODULE_CELLS, 2},
        {"module_pitch", TD_SETTING_DOUBLE, layer->modules.pitch, 1e-4, 1e3, 2},
        {"module_thickness", TD_SETTING_DOUBLE, &layer->modules.thickness, 0, TD_HIT_TOLERANCE},
        {"layer_id", TD_SETTING_INT, &layer->layer_id, 0, TD_MAX_LAYER_ID, .required = role == LAYER},
        {"mirror_layer_id", TD_SETTING_INT, &entry->mirror_layer_id, 0, TD_MAX_LAYER_ID},
        /* Only for volumes. */
        {"volume_id", TD_SETTING_INT, &layer->volume_id, 0, TD_MAX_VOLUME_ID, .required = true},
        {"mirror_volume_id", TD_SETTING_INT, &entry->mirror_volume_id, 0, TD_MAX_VOLUME_ID},
        {"layers", TD_SETTING_ARRAY, &entry->layers, .required = true},
    };
    /* Each role takes only the first so many of the keys above. */
    const size_t key_counts[] = {[SUPPORT] = 5, [LAYER] = 19, [VOLUME] = TD_COUNT(settings)};
    TD_TRY(td_settings_read(object, settings, key_counts[role], error));
    if (strip_rings)
        TD_TRY(read_strip_rings(strip_rings, layer, error));
    return rings ? read_rings(rings, &layer->modules, error) : TD_OK;
}

static td_code append(const layer_entry *entry, td_detector_layer *layers, int *count, td_error *error)
{
    if (entry->shape == UNSET)
        return td_fail(error, TD_INVALID_ARGUMENT, "key 'shape' is missing");
    if (entry->r[0] > entry->r[1] || entry->z[0] > entry->z[1])
        return td_fail(error, TD_INVALID_ARGUMENT, "'%s' must be given, as [least, greatest]",
                       entry->r[0] > entry->r[1] ? "r" : "z");
    if (entry->shape == BARREL && entry->layer.strip_ring_count > 0)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "only a disc has 'strip_rings'; a barrel's strips run along z");
    if (*count == TD_MAX_LAYERS)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "a detector has at most %d layers", TD_MAX_LAYERS);
    td_detector_layer *layer = &layers[(*count)++];
    *layer = entry->layer;
    layer->is_barrel = entry->shape == BARREL;
    layer->is_pixel = entry->sensor == PIXEL;
    layer->r_min = entry->r[0];
    layer->r_max = entry->r[1];
    layer->z_min = entry->z[0];
    layer->z_max = entry->z[1];
    return check_modules(layer, error);
}

static td_code read_layer(json_t *object, const layer_entry *volume, td_detector *detector, td_error *error)
{
    layer_entry entry = *volume;
    TD_TRY(read_entry(object, LAYER, &entry, error));
    TD_TRY(append(&entry, detector->layers, &detector->layer_count, error));
    if (entry.mirror_volume_id == UNSET)
        return TD_OK;
    layer_entry mirror = entry;
    mirror.layer.volume_id = entry.mirror_volume_id;
    if (entry.mirror_layer_id != UNSET)
        mirror.layer.layer_id = entry.mirror_layer_id;
    mirror.z[0] = -entry.z[1];
    mirror.z[1] = -entry.z[0];
    return append(&mirror, detector->layers, &detector->layer_count, error);
}

static td_code read_volume(json_t *object, td_detector *detector, td_error *error)
{
    layer_entry volume = default_entry;
    TD_TRY(read_entry(object, VOLUME, &volume, error));
    for (size_t i = 0; i < json_array_size(volume.layers); i++)
        if (read_layer(json_array_get(volume.layers, i), &volume, detector, error) != TD_OK)
            return td_error_context(error, "layers[%zu]", i);
    return TD_OK;
}

static td_code read_support(json_t *object, td_detector *detector, td_error *error)
{
    layer_entry entry = default_entry;
    TD_TRY(read_entry(object, SUPPORT, &entry, error));
    return append(&entry, detector->supports, &detector->support_count, error);
}

static td_code read_field(json_t *points, json_t *map, td_detector *detector, td_error *error)
{
    if (points && map)
        return td_fail(error, TD_INVALID_ARGUMENT, "give 'field' or 'field_map', but not both");
    if (points)
        return td_read_field_points(points, detector, error);
    if (!map)
        return td_fail(error, TD_INVALID_ARGUMENT, "key 'field' is missing, and there is no 'field_map'");
    return td_read_field_map(map, detector, error) == TD_OK ? TD_OK : td_error_context(error, "field_map");
}

/* The table's path is relative to the detector file. */
static td_code find_module_table(const char *table, const char *path, td_detector *detector, td_error *error)
{
    if (!path)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "only a detector that is in a file can have a 'module_table'");
    const char *slash = strrchr(path, '/');
    const int folder = slash && table[0] != '/' ? (int)(slash + 1 - path) : 0;
    char *joined = NULL;
    if (asprintf(&joined, "%.*s%s", folder, path, table) < 0)
        return td_fail_memory(error);
    detector->module_table = realpath(joined, NULL);
    const td_code code = detector->module_table ? TD_OK
                                                : td_fail(error, TD_INVALID_ARGUMENT, "module_table: %s: %s",
                                                          joined, strerror(errno));
    free(joined);
    return code;
}

static td_code read_collisions(json_t *object, td_collision_settings *collisions, td_error *error)
{
    /* Soft proton collisions at the High-Luminosity LHC. */
    *collisions = (td_collision_settings){.particles = 45,
                                          .max_eta = 4,
                                          .min_pt = 0.1F,
                                          .pt_scale = 0.672F,
                                          .pt_exponent = 5.44F,
                                          .secondaries = 1,
                                          .pileup = 200};
    const td_setting settings[] = {
        {"particles", TD_SETTING_FLOAT, &collisions->particles, 0, 30000},
        {"max_eta", TD_SETTING_FLOAT, &collisions->max_eta, 0, 8},
        {"min_pt", TD_SETTING_FLOAT, &collisions->min_pt, 0.01, 1000},
        {"pt_scale", TD_SETTING_FLOAT, &collisions->pt_scale, 0.01, 1000},
        {"pt_exponent", TD_SETTING_FLOAT, &collisions->pt_exponent, 3, 100},
        {"secondaries", TD_SETTING_FLOAT, &collisions->secondaries, 0, 20},
        {"pileup", TD_SETTING_INT, &collisions->pileup, 0, TD_MAX_PILEUP},
    };
    return td_settings_read_section("collisions", object, settings, TD_COUNT(settings), error);
}

static td_code read_background(json_t *object, td_background_settings *background, td_error *error)
{
    const td_setting settings[] = {
        {"particles", TD_SETTING_FLOAT, &background->particles, 0, 30000, .required = true},
        {"r", TD_SETTING_FLOAT, background->r, 0, 1e5, 2, .required = true},
        {"z", TD_SETTING_FLOAT, background->z, -1e5, 1e5, 2, .required = true},
        {"pt_scale", TD_SETTING_FLOAT, &background->pt_scale, 0.01, 1000, .required = true},
    };
    return object ? td_settings_read_section("background", object, settings, TD_COUNT(settings), error)
                  : TD_OK;
}

static int compare_ids(const void *left, const void *right)
{
    const td_detector_layer *a = left, *b = right;
    return a->volume_id != b->volume_id ? a->volume_id - b->volume_id : a->layer_id - b->layer_id;
}

static td_code index_layers(td_detector *detector, td_error *error)
{
    if (detector->layer_count == 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "the detector has no layers");
    qsort(detector->layers, (size_t)detector->layer_count, sizeof *detector->layers, compare_ids);
    detector->volume_limit = (uint32_t)detector->layers[detector->layer_count - 1].volume_id + 1;
    detector->layer_limit = 1;
    for (int i = 0; i < detector->layer_count; i++)
        detector->layer_limit = TD_MAX(detector->layer_limit, (uint32_t)detector->layers[i].layer_id + 1);
    const size_t bytes = sizeof *detector->index * detector->volume_limit * detector->layer_limit;
    detector->index = malloc(bytes);
    if (!detector->index)
        return td_fail_memory(error);
    memset(detector->index, UNSET, bytes);
    for (int i = 0; i < detector->layer_count; i++) {
        const td_detector_layer *layer = &detector->layers[i];
        if (i > 0 && compare_ids(layer - 1, layer) == 0)
            return td_fail(error, TD_INVALID_ARGUMENT, "two layers have volume_id %d and layer_id %d",
                           layer->volume_id, layer->layer_id);
        detector->index[layer->volume_id * (int)detector->layer_limit + layer->layer_id] = (int16_t)i;
    }
    return TD_OK;
}

static td_code read_detector(json_t *object, const char *path, td_detector *detector, td_error *error)
{
    if (json_number_value(json_object_get(object, "format")) != DETECTOR_FORMAT)
        return td_fail(error, TD_INVALID_ARGUMENT, "a detector file's 'format' must be %d", DETECTOR_FORMAT);
    int format = 0;
    const char *description = NULL, *table = NULL;
    json_t *field = NULL, *map = NULL, *dead = NULL, *pairs = NULL, *middle = NULL;
    json_t *collisions = NULL, *background = NULL, *supports = NULL, *volumes = NULL;
    /* By default the beam spot is about the LHC's: 15 um wide and 50 mm long. */
    memcpy(detector->beam_size, (float[]){0.015F, 0.015F, 50}, sizeof detector->beam_size);
    detector->ionisation = 0.036F; /* that of silicon */
    const td_setting settings[] = {
        {"format", TD_SETTING_INT, &format, DETECTOR_FORMAT, DETECTOR_FORMAT},
        {"description", TD_SETTING_STRING, &description},
        {"field", TD_SETTING_ARRAY, &field},
        {"field_map", TD_SETTING_OBJECT, &map},
        {"ionisation", TD_SETTING_FLOAT, &detector->ionisation, 0, 1},
        {"beam_spot", TD_SETTING_FLOAT, detector->beam_spot, -1000, 1000, 3},
        {"beam_size", TD_SETTING_FLOAT, detector->beam_size, 0, 1000, 3},
        {"collisions", TD_SETTING_OBJECT, &collisions},
        {"background", TD_SETTING_OBJECT, &background},
        {"supports", TD_SETTING_ARRAY, &supports},
        {"volumes", TD_SETTING_ARRAY, &volumes, .required = true},
        {"module_table", TD_SETTING_STRING, &table},
        {"dead_modules", TD_SETTING_ARRAY, &dead},
        {"layer_pairs", TD_SETTING_ARRAY, &pairs},
        {"middle_layers", TD_SETTING_ARRAY, &middle},
    };
    TD_TRY(td_settings_read(object, settings, TD_COUNT(settings), error));
    detector->layer_pairs = json_incref(pairs);
    detector->middle_layers = json_incref(middle);
    TD_TRY(read_field(field, map, detector, error));
    TD_TRY(read_collisions(collisions, &detector->collisions, error));
    TD_TRY(read_background(background, &detector->background, error));

    detector->layers = calloc(TD_MAX_LAYERS, sizeof *detector->layers);
    detector->supports = calloc(TD_MAX_LAYERS, sizeof *detector->supports);
    if (!detector->layers || !detector->supports)
        return td_fail_memory(error);
    for (size_t i = 0; i < json_array_size(supports); i++)
        if (read_support(json_array_get(supports, i), detector, error) != TD_OK)
            return td_error_context(error, "supports[%zu]", i);
    for (size_t i = 0; i < json_array_size(volumes); i++)
        if (read_volume(json_array_get(volumes, i), detector, error) != TD_OK)
            return td_error_context(error, "volumes[%zu]", i);
    TD_TRY(index_layers(detector, error));
    if (table)
        TD_TRY(find_module_table(table, path, detector, error));
    return td_read_dead_modules(dead, detector, error);
}

td_code td_detector_parse(json_t *object, const char *path, td_detector **detector, td_error *error)
{
    *detector = calloc(1, sizeof **detector);
    if (!*detector)
        return td_fail_memory(error);
    const td_code code = read_detector(object, path, *detector, error);
    if (code != TD_OK) {
        td_detector_free(*detector);
        *detector = NULL;
    }
    return code;
}

const char *td_detector_path(const char *path_or_name, char installed[PATH_MAX])
{
    if (strpbrk(path_or_name, "/."))
        return path_or_name;
    snprintf(installed, PATH_MAX, "%.3800s/%.200s.json", td_installed_path(TD_DEFAULT_DETECTORS).text,
             path_or_name);
    return installed;
}

td_code td_detector_load(const char *path_or_name, td_detector **detector, td_error *error)
{
    *detector = NULL;
    char installed[PATH_MAX];
    const char *path = td_detector_path(path_or_name, installed);
    json_t *object = NULL;
    TD_TRY(td_file_read_json(path, &object, error));
    const td_code code = td_detector_parse(object, path, detector, error);
    json_decref(object);
    return code == TD_OK ? TD_OK : td_error_context(error, "%s", path);
}
