/* Finds which layers follow which, along straight lines in r and z from the beam line. That needs no truth,
 * and misses no path that a few events happen to lack. */
#include <math.h>
#include <stdlib.h>

#include "src/analysis/survey/stages.h"

enum { Z0_STEPS = 20, ETA_STEPS = 500 }; /* the lines that are tried, on either side of zero */
enum { REACH = 2 };                      /* a pair may skip one layer */

typedef struct {
    bool follows[TD_MAX_LAYERS][TD_MAX_LAYERS];
    double middle_r[TD_MAX_LAYERS]; /* the greatest at which a layer is a middle one, or 0 */
} paths;

/* Notes the pairs of layers along one line, and its middle layers. Those are its second and third pixel
 * layers, so that a track keeps a seed if it loses any one hit. */
static void follow_line(const td_detector *detector, double z0, double eta, double margin, paths *found)
{
    td_line_crossing met[TD_MAX_LAYERS];
    const int count = td_detector_cross(detector, z0, sinh(eta), margin, met);
    int pixels = 0;
    for (int i = 0; i < count; i++) {
        for (int j = i + 1; j <= i + REACH && j < count; j++)
            found->follows[met[i].layer][met[j].layer] = true;
        if (detector->layers[met[i].layer].is_pixel)
            met[pixels++] = met[i];
    }
    for (int i = 1; i <= 2 && i + 1 < pixels; i++)
        found->middle_r[met[i].layer] = fmax(found->middle_r[met[i].layer], met[i].r);
}

static json_t *name_layer(const td_detector_layer *layer)
{
    return json_pack("{si s[i]}", "volume_id", layer->volume_id, "layer_ids", layer->layer_id);
}

/* Appends an entry of "layer_pairs" for each volume that has a layer which follows `inner`. Returns nonzero
 * if memory runs out. */
static int list_pairs(const td_detector *detector, const paths *found, int inner, json_t *list)
{
    int failures = 0;
    for (int first = 0, end = 0; first < detector->layer_count; first = end) {
        end = td_volume_end(detector, first);
        json_t *ids = json_array();
        for (int i = first; i < end; i++)
            if (found->follows[inner][i])
                failures += json_array_append_new(ids, json_integer(detector->layers[i].layer_id));
        if (json_array_size(ids) > 0)
            failures += json_array_append_new(
                list, json_pack("{so s{si sO}}", "inner", name_layer(&detector->layers[inner]), "outer",
                                "volume_id", detector->layers[first].volume_id, "layer_ids", ids));
        json_decref(ids);
    }
    return failures;
}

/* Appends an entry of "middle_layers". A disc that is a middle layer only up to radius `r` is limited to
 * that. */
static int list_middle(const td_detector_layer *layer, double r, json_t *list)
{
    const double spare = 5; /* mm more, since real tracks are not straight */
    json_t *entry = name_layer(layer);
    const bool is_partial = !layer->is_barrel && r + spare < layer->r_max;
    const int failed =
        is_partial ? json_object_set_new(entry, "r", json_pack("[ii]", 0, (int)(r + spare))) : 0;
    return failed + json_array_append_new(list, entry);
}

td_code td_survey_paths(td_detector *detector, td_error *error)
{
    /* Near a layer's end a track may or may not leave a hit. So the lines take turns at seeing the layers
     * `edge` mm longer and shorter. */
    const double max_eta = 5, edge = 3;
    /* The lines start within the seeder's default of 200 mm, or within four beam lengths if that is more. */
    const double max_z0 = fmax(200, 4 * detector->beam_size[2]);
    paths *found = calloc(1, sizeof *found);
    if (!found)
        return td_fail_memory(error);
    for (int z = -Z0_STEPS; z <= Z0_STEPS; z++)
        for (int eta = -ETA_STEPS; eta <= ETA_STEPS; eta++)
            follow_line(detector, detector->beam_spot[2] + max_z0 * z / Z0_STEPS, max_eta * eta / ETA_STEPS,
                        eta % 2 ? edge : -edge, found);
    json_decref(detector->layer_pairs);
    json_decref(detector->middle_layers);
    detector->layer_pairs = json_array();
    detector->middle_layers = json_array();
    int failures = !detector->layer_pairs || !detector->middle_layers ? -1 : 0;
    for (int i = 0; i < detector->layer_count; i++) {
        failures += list_pairs(detector, found, i, detector->layer_pairs);
        if (found->middle_r[i] > 0)
            failures += list_middle(&detector->layers[i], found->middle_r[i], detector->middle_layers);
    }
    free(found);
    return failures ? td_fail_memory(error) : TD_OK;
}
