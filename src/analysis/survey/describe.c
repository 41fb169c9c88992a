/* Writes a surveyed detector as a detector file. */

#include <math.h>

#include "src/analysis/statistics.h"
#include "src/analysis/survey/stages.h"
#include "src/analysis/survey/survey.h"

/* Appends `value` and returns the array, or NULL if memory has run out. jansson's functions pass a NULL on,
 * so only the final result needs checking. */
static json_t *appended(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *numbers(const float *values, int count, int digits)
{
    json_t *array = json_array();
    for (int i = 0; i < count; i++)
        array = appended(array, json_real(td_significant(values[i], digits)));
    return array;
}

static json_t *describe_strip_rings(const td_detector_layer *layer)
{
    json_t *array = json_array();
    for (const td_strip_ring *ring = layer->strip_rings; ring < layer->strip_rings + layer->strip_ring_count;
         ring++)
        array = appended(array, json_pack("{sf si sf}", "max_r", td_significant(ring->max_r, 4), "modules",
                                          (int)ring->modules, "phi", td_significant(ring->phi, 3)));
    return array;
}

/* The keys of a layer's or support's shape and material, added to `object`, which may be NULL. */
static json_t *with_shape(json_t *object, const td_detector_layer *layer)
{
    const bool is_flat = layer->scattering > 0;
    if (json_object_update_new(
            object, json_pack("{ss so so sf}", "shape", layer->is_barrel ? "barrel" : "disc", "r",
                              numbers((float[]){layer->r_min, layer->r_max}, 2, 6), "z",
                              numbers((float[]){layer->z_min, layer->z_max}, 2, 6),
                              is_flat ? "scattering" : "material",
                              td_significant(is_flat ? layer->scattering : layer->material, 2))) == 0 &&
        (layer->strip_ring_count == 0 ||
         json_object_set_new(object, "strip_rings", describe_strip_rings(layer)) == 0))
        return object;
    json_decref(object);
    return NULL;
}

static json_t *describe_layers(const td_detector_layer *layers, int count)
{
    json_t *array = json_array();
    for (const td_detector_layer *layer = layers; layer < layers + count; layer++)
        array = appended(array, with_shape(json_pack("{si so sf sf sf sf}", "layer_id", layer->layer_id,
                                                     "resolution", numbers(layer->resolution, 2, 2),
                                                     "depth_error", td_significant(layer->depth_error, 2),
                                                     "efficiency", td_significant(layer->efficiency, 3),
                                                     "overlap", td_significant(layer->overlap, 2), "noise",
                                                     td_significant(layer->noise, 3)),
                                           layer));
    return array;
}

static json_t *describe_volumes(const td_detector *detector)
{
    json_t *array = json_array();
    for (int first = 0, end = 0; first < detector->layer_count; first = end) {
        const td_detector_layer *layer = &detector->layers[first];
        end = td_volume_end(detector, first);
        array = appended(array, json_pack("{si ss sf so}", "volume_id", layer->volume_id, "sensor",
                                          layer->is_pixel ? "pixel" : "strip", "phi_shift",
                                          td_significant(layer->phi_shift, 2), "layers",
                                          describe_layers(layer, end - first)));
    }
    return array;
}

static json_t *describe_supports(const td_detector *detector)
{
    json_t *array = json_array();
    for (int i = 0; i < detector->support_count; i++)
        array = appended(array, with_shape(json_object(), &detector->supports[i]));
    return array;
}

static json_t *describe_dead_regions(const td_detector *detector)
{
    json_t *array = json_array();
    for (const td_dead_patch *patch = detector->dead; patch < detector->dead + detector->dead_count;
         patch++) {
        const td_detector_layer *layer = &detector->layers[patch->layer];
        const float turn = 2 * (float)M_PI, half = fminf(patch->half_phi, 3.14F); /* its ends must differ */
        const float phi[] = {remainderf(patch->phi - half, turn), remainderf(patch->phi + half, turn)};
        array = appended(array, json_pack("{si si so so}", "volume_id", layer->volume_id, "layer_id",
                                          layer->layer_id, "phi", numbers(phi, 2, 4),
                                          layer->is_barrel ? "z" : "r", numbers(patch->ends, 2, 5)));
    }
    return array;
}

static json_t *describe_axis(td_field_axis axis)
{
    return numbers((float[]){axis.start, axis.start + (float)(axis.count - 1) / axis.per_mm}, 2, 5);
}

static json_t *describe_field(const td_detector *detector)
{
    const td_field_map *map = &detector->field_map;
    if (!map->tesla)
        return json_pack("[o]", numbers(detector->field[0], 2, 4));
    json_t *rows = json_array();
    for (int64_t row = 0; row < map->z.count; row++)
        rows = appended(rows, numbers(map->tesla + row * map->r.count, map->r.count, 4));
    return json_pack("{so so so}", "r", describe_axis(map->r), "z", describe_axis(map->z), "bz", rows);
}

json_t *td_survey_describe(const td_detector *detector)
{
    return json_pack("{si so sf so so s{si sf sf} so so so sO* sO*}", "format", 1,
                     detector->field_map.tesla ? "field_map" : "field", describe_field(detector),
                     "ionisation", td_significant(detector->ionisation, 2), "beam_spot",
                     numbers(detector->beam_spot, 3, 3), "beam_size", numbers(detector->beam_size, 3, 3),
                     "collisions", "pileup", detector->collisions.pileup, "particles",
                     td_significant(detector->collisions.particles, 3), "pt_scale",
                     td_significant(detector->collisions.pt_scale, 3), "volumes", describe_volumes(detector),
                     "supports", describe_supports(detector), "dead_modules", describe_dead_regions(detector),
                     "middle_layers", detector->middle_layers, "layer_pairs", detector->layer_pairs);
}
