/* Writes a surveyed detector as a detector file. */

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

static json_t *describe_layers(const td_detector_layer *layers, int count)
{
    json_t *array = json_array();
    for (const td_detector_layer *layer = layers; layer < layers + count; layer++)
        array = appended(array, json_pack("{si ss so so sf}", "layer_id", layer->layer_id, "shape",
                                          layer->is_barrel ? "barrel" : "disc", "r",
                                          numbers((float[]){layer->r_min, layer->r_max}, 2, 6), "z",
                                          numbers((float[]){layer->z_min, layer->z_max}, 2, 6), "noise",
                                          td_significant(layer->noise, 3)));
    return array;
}

/* A survey gives all the layers of a volume the same sensors and material. */
static json_t *describe_volumes(const td_detector *detector)
{
    json_t *array = json_array();
    for (int first = 0, end = 0; first < detector->layer_count; first = end) {
        const td_detector_layer *layer = &detector->layers[first];
        end = td_volume_end(detector, first);
        const bool is_flat = layer->scattering > 0;
        array = appended(
            array,
            json_pack("{si ss so sf sf sf sf so}", "volume_id", layer->volume_id, "sensor",
                      layer->is_pixel ? "pixel" : "strip", "resolution", numbers(layer->resolution, 2, 2),
                      "phi_shift", td_significant(layer->phi_shift, 2), is_flat ? "scattering" : "material",
                      td_significant(is_flat ? layer->scattering : layer->material, 2), "efficiency",
                      td_significant(layer->efficiency, 3), "overlap", td_significant(layer->overlap, 2),
                      "layers", describe_layers(layer, end - first)));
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
    return json_pack("{si so so so so sO* sO*}", "format", 1,
                     detector->field_map.tesla ? "field_map" : "field", describe_field(detector), "beam_spot",
                     numbers(detector->beam_spot, 3, 3), "beam_size", numbers(detector->beam_size, 3, 3),
                     "volumes", describe_volumes(detector), "middle_layers", detector->middle_layers,
                     "layer_pairs", detector->layer_pairs);
}
