#include "src/seeds/layers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/constants.h"
#include "src/core/settings.h"

/* Marks the detector's layers that an entry such as {"volume_id": 8, "layer_ids": [4, 6]} names. A layer is
 * marked by setting its `radii` to the entry's "r", or to all radii. */
static td_code mark_layers(const td_detector *detector, json_t *entry, bool takes_radii, float (*radii)[2],
                           td_error *error)
{
    int volume = 0;
    json_t *ids = NULL;
    float r[2] = {0, INFINITY};
    const td_setting fields[] = {
        {"volume_id", TD_SETTING_INT, &volume, 0, INT32_MAX, .required = true},
        {"layer_ids", TD_SETTING_ARRAY, &ids},
        {"r", TD_SETTING_FLOAT, r, 0, TD_NO_LIMIT, .count = 2},
    };
    TD_TRY(td_settings_read(entry, fields, TD_COUNT(fields) - !takes_radii, error));
    if (r[0] >= r[1])
        return td_fail(error, TD_INVALID_ARGUMENT, "'r' must be a range, from low to high");
    for (size_t i = 0; i < json_array_size(ids); i++) {
        int id = 0;
        TD_TRY(td_setting_read(json_array_get(ids, i),
                               &(td_setting){"layer_ids", TD_SETTING_INT, &id, 0, INT32_MAX}, error));
        const int layer = td_detector_find_layer(detector, volume, id);
        if (layer < 0)
            return td_fail(error, TD_INVALID_ARGUMENT, "the detector has no layer %d in volume %d", id,
                           volume);
        memcpy(radii[layer], r, sizeof r);
    }
    bool found = ids != NULL;
    for (int layer = 0; !ids && layer < detector->layer_count; layer++)
        if (detector->layers[layer].volume_id == volume) {
            memcpy(radii[layer], r, sizeof r);
            found = true;
        }
    return found ? TD_OK : td_fail(error, TD_INVALID_ARGUMENT, "the detector has no volume %d", volume);
}

/* Marks the layers that a list of such entries names, or every pixel layer if `list` is NULL. `radii` starts
 * zeroed, so a layer is chosen if its range ends above 0. */
static td_code choose_layers(const td_detector *detector, const char *key, json_t *list, bool takes_radii,
                             float (*radii)[2], td_error *error)
{
    for (int layer = 0; !list && layer < detector->layer_count; layer++)
        radii[layer][1] = detector->layers[layer].is_pixel ? INFINITY : 0;
    for (size_t i = 0; i < json_array_size(list); i++)
        if (mark_layers(detector, json_array_get(list, i), takes_radii, radii, error) != TD_OK)
            return td_error_context(error, "%s", key);
    return TD_OK;
}

static td_seed_layer describe_layer(const td_detector *detector, const td_detector_layer *layer,
                                    const float middle_r[2])
{
    const float z = (layer->z_min + layer->z_max) / 2;
    const float tesla = td_detector_field(detector, (layer->r_min + layer->r_max) / 2, z),
                assumed = fmaxf(fabsf(tesla), TD_WEAK_FIELD);
    return (td_seed_layer){
        .is_barrel = layer->is_barrel,
        .middle_r = {middle_r[0], middle_r[1] > 0 ? middle_r[1] : -1},
        .bending = (float)TD_SEEDER_GEV_PER_TESLA_MM * assumed,
        .weakness = td_field_weakness(tesla),
        .charge_scale = tesla == 0 ? 0 : assumed / tesla,
        .depth = layer->is_barrel ? (layer->r_min + layer->r_max) / 2 : TD_DISC_DEPTH + z,
        .position = layer->is_barrel ? (layer->r_min + layer->r_max) / 2 : z,
        .ends = {layer->is_barrel ? layer->z_min : layer->r_min,
                 layer->is_barrel ? layer->z_max : layer->r_max},
        .half_thickness = td_layer_half_thickness(layer),
        .area = td_layer_area(layer),
    };
}

static void take_errors_of_settings(const td_seed_layer_settings *settings, const td_triplet_cuts *cuts,
                                    td_seed_layer *layer)
{
    const float *errors = layer->is_barrel ? settings->barrel_errors : settings->disc_errors;
    layer->var_r = errors[0] * errors[0];
    layer->var_z = errors[1] * errors[1];
    layer->phi_error = cuts->phi_error;
    layer->material = cuts->material[!layer->is_barrel];
    layer->inclined_path = cuts->inclined_path;
}

/* The share of a hit's error along its strip that lies across a track. On a disc, the softest track has
 * turned away from the radius, and a module's parallel strips are up to half its width in phi from that. */
static float share_across_track(const td_detector_layer *own, const td_seed_layer *layer, float min_pt)
{
    if (own->is_pixel || own->is_barrel)
        return 0;
    const float turn = 0.5F * layer->bending / min_pt * (own->r_min + own->r_max) / 2;
    float tilt = 0; /* the root mean square over a module */
    for (int i = 0; i < own->strip_ring_count; i++)
        tilt = fmaxf(tilt, TD_PI / own->strip_rings[i].modules / sqrtf(3));
    return fminf(hypotf(turn, tilt), 1);
}

static void take_errors_of_detector(const td_detector_layer *own, float min_pt, td_seed_layer *layer)
{
    const float least = 0.002F; /* mm: a detector file may give an error of 0 */
    const float depth_error = fmaxf(own->depth_error, least), long_error = fmaxf(own->resolution[1], least);
    layer->var_r = own->is_barrel ? depth_error * depth_error : long_error * long_error;
    layer->var_z = own->is_barrel ? long_error * long_error : depth_error * depth_error;
    layer->phi_error =
        hypotf(fmaxf(own->resolution[0], least), long_error * share_across_track(own, layer, min_pt));
    layer->material = own->scattering > 0 ? own->scattering : own->material;
    layer->inclined_path = own->scattering > 0 ? 0 : 1;
}

/* Whether, at this middle layer, the cut on d0 leaves a triplet less freedom to bend than the cut on pT does.
 * The search then compares doublets by d0, which rejects more pairs early. That shaves the margins of tracks
 * that turn far, so it is done only for models that chain. */
static bool is_d0_tighter(const td_seed_cuts *cuts, const td_seed_layer *layer)
{
    const float r = layer->is_barrel ? layer->position : (layer->ends[0] + layer->ends[1]) / 2;
    /* With R the radius of a track at the least pT, the two cuts are equally tight at a d0 of 0.5 r^2 / R.
     * This lower share is empirical. */
    const float share = 0.3F;
    return cuts->chain.layers > 0 &&
           cuts->triplet.max_d0 < share * r * r * layer->bending / cuts->triplet.min_pt;
}

td_code td_seeder_set_up_layers(td_seeder *seeder, const td_seed_layer_settings *settings, td_error *error)
{
    const td_detector *detector = seeder->detector;
    float used[TD_MAX_LAYERS][2] = {{0}}, middle[TD_MAX_LAYERS][2] = {{0}}, prompt[TD_MAX_LAYERS][2] = {{0}};
    if (settings->prompt)
        TD_TRY(choose_layers(detector, "prompt_layers", settings->prompt, false, prompt, error));
    TD_TRY(choose_layers(detector, "layers", settings->used, false, used, error));
    if (settings->has_zones && !settings->middle)
        memcpy(middle, used, sizeof middle);
    else
        TD_TRY(settings->middle
                   ? choose_layers(detector, "middle_layers", settings->middle, true, middle, error)
                   : choose_layers(detector, "the detector's middle_layers", detector->middle_layers, true,
                                   middle, error));
    seeder->layer_index =
        calloc((size_t)detector->volume_limit * detector->layer_limit, sizeof *seeder->layer_index);
    if (!seeder->layer_index)
        return td_fail_memory(error);

    bool has_middle = false;
    seeder->least_radius = INFINITY;
    for (int i = 0; i < detector->layer_count; i++) {
        const td_detector_layer *layer = &detector->layers[i];
        const bool is_used = used[i][1] > 0, is_middle = middle[i][1] > 0;
        seeder->layer_index[layer->volume_id * detector->layer_limit + layer->layer_id] =
            (int16_t)(is_used ? seeder->layer_count : -1);
        seeder->least_radius = fminf(seeder->least_radius, layer->r_min);
        if (!is_used && is_middle && settings->middle)
            return td_fail(error, TD_INVALID_ARGUMENT,
                           "layer %d of volume %d is in 'middle_layers' but not in 'layers'", layer->layer_id,
                           layer->volume_id);
        if (!is_used)
            continue;
        td_seed_layer *described = &seeder->layers[seeder->layer_count];
        *described = describe_layer(detector, layer, middle[i]);
        if (settings->errors == TD_ERRORS_OF_DETECTOR)
            take_errors_of_detector(layer, seeder->cuts.triplet.min_pt, described);
        else
            take_errors_of_settings(settings, &seeder->cuts.triplet, described);
        described->is_prompt = prompt[i][1] > 0;
        described->compares_d0 = is_d0_tighter(&seeder->cuts, described);
        seeder->detector_layers[seeder->layer_count++] = (int16_t)i;
        has_middle = has_middle || is_middle;
    }
    if (seeder->layer_count < 3 || !has_middle)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "seeding needs at least three layers, one of them a middle layer");
    return TD_OK;
}

/* Marks the seeder's layers that one side of a pair names. A layer that the seeder does not use is an error
 * in the model's own pairs, and is ignored in the detector's. */
static td_code mark_side(const td_seeder *seeder, const char *key, json_t *entry, bool is_own, bool *marked,
                         td_error *error)
{
    const td_detector *detector = seeder->detector;
    float radii[TD_MAX_LAYERS][2] = {{0}};
    if (mark_layers(detector, entry, false, radii, error) != TD_OK)
        return td_error_context(error, "%s", key);
    for (int i = 0; i < detector->layer_count; i++) {
        const td_detector_layer *layer = &detector->layers[i];
        const int own = td_seeder_find_layer(seeder, layer->volume_id, layer->layer_id);
        if (radii[i][1] > 0 && own < 0 && is_own)
            return td_fail(error, TD_INVALID_ARGUMENT, "layer %d of volume %d is not in 'layers'",
                           layer->layer_id, layer->volume_id);
        if (radii[i][1] > 0 && own >= 0)
            marked[own] = true;
    }
    return TD_OK;
}

static td_code allow_pairs(td_seeder *seeder, json_t *entry, bool is_own, td_error *error)
{
    json_t *inner = NULL, *outer = NULL;
    const td_setting fields[] = {
        {"inner", TD_SETTING_OBJECT, &inner, .required = true},
        {"outer", TD_SETTING_OBJECT, &outer, .required = true},
    };
    bool is_inner[TD_MAX_LAYERS] = {0}, is_outer[TD_MAX_LAYERS] = {0};
    TD_TRY(td_settings_read(entry, fields, TD_COUNT(fields), error));
    TD_TRY(mark_side(seeder, "inner", inner, is_own, is_inner, error));
    TD_TRY(mark_side(seeder, "outer", outer, is_own, is_outer, error));
    for (int i = 0; i < seeder->layer_count; i++)
        for (int j = 0; j < seeder->layer_count; j++)
            seeder->pairs[i * seeder->layer_count + j] |= is_inner[i] && is_outer[j];
    return TD_OK;
}

td_code td_seeder_set_up_pairs(td_seeder *seeder, json_t *own, bool has_zones, td_error *error)
{
    json_t *list = own || has_zones ? own : seeder->detector->layer_pairs;
    const size_t layers = (size_t)seeder->layer_count;
    seeder->pairs = malloc(layers * layers);
    if (!seeder->pairs)
        return td_fail_memory(error);
    memset(seeder->pairs, !list, layers * layers);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (allow_pairs(seeder, json_array_get(list, i), own, error) != TD_OK)
            return td_error_context(error, "%slayer_pairs: entry %zu", own ? "" : "the detector's ", i);
    for (size_t i = 0; i < layers; i++)
        seeder->pairs[i * layers + i] = false;
    return TD_OK;
}
