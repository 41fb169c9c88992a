#include "src/analysis/explaining/layer_changes.h"

#include <math.h>

#include "src/tuplets/pairs.h"

static const td_cut used_layers = {"layers", "too few of its layers are searched", .stage = "layers"},
                    middle_layers = {"middle_layers", "its hit on this layer is not a middle hit",
                                     .stage = "layers"},
                    middle_zones = {"middle_zones", "its hit on this layer does not seek partners in these",
                                    .stage = "layers"},
                    layer_pairs = {"layer_pairs", "these two of its layers are not a pair",
                                   .stage = "layers"};

typedef struct {
    const td_finder_stage *stage;
    const td_model *model;
    const td_traced_particle *particle;
    td_change_list *list;
    int path[TD_MAX_LAYERS]; /* the detector's indices of the layers to search, as the particle meets them */
    int length;
} listing;

static const td_detector_layer *layer_at(const listing *work, int index)
{
    return &work->model->detector->layers[index];
}

static bool is_used(const listing *work, int index)
{
    const td_detector_layer *layer = layer_at(work, index);
    return work->model
               ->layer_index[layer->volume_id * work->model->detector->layer_limit + layer->layer_id] >= 0;
}

static int layer_of_hit(const listing *work, int hit)
{
    const td_hit_columns *hits = &work->particle->event->hits;
    const int32_t row = work->particle->rows[hit];
    return td_detector_find_layer(work->model->detector, hits->volume_id[row], hits->layer_id[row]);
}

/* Takes the pixel layers and those that the model uses, or else all. */
static void find_path(listing *work, bool takes_all)
{
    bool is_taken[TD_MAX_LAYERS] = {false};
    work->length = 0;
    for (int hit = 0; hit < work->particle->hit_count; hit++) {
        const int layer = layer_of_hit(work, hit);
        if (is_taken[layer] || !(takes_all || is_used(work, layer) || layer_at(work, layer)->is_pixel))
            continue;
        is_taken[layer] = true;
        work->path[work->length++] = layer;
    }
}

/* The two forms in which settings name a layer. */
static json_t *as_entry(const listing *work, int index)
{
    const td_detector_layer *layer = layer_at(work, index);
    return json_pack("{si s[i]}", "volume_id", layer->volume_id, "layer_ids", layer->layer_id);
}

static json_t *as_ids(const listing *work, int index)
{
    return json_pack("[ii]", layer_at(work, index)->volume_id, layer_at(work, index)->layer_id);
}

static td_code add(const listing *work, const td_cut *cut, json_t *whole, json_t *added, td_error *error)
{
    return td_list_addition(work->stage, cut, whole, added, work->list, error);
}

/* A zone about the particle's hits on the layer at `place` in its path. */
static json_t *zone_at(const listing *work, int place)
{
    const double margin = 1; /* mm: a radius on a disc is from the beam line, which may be off the axis */
    const td_labelled_event *event = work->particle->event;
    double least = INFINITY, most = -INFINITY;
    for (int hit = 0; hit < work->particle->hit_count; hit++) {
        if (layer_of_hit(work, hit) != work->path[place])
            continue;
        const int32_t row = work->particle->rows[hit];
        const double along =
            layer_at(work, work->path[place])->is_barrel
                ? event->hits.z[row]
                : hypotf(event->hits.x[row] - event->beam_spot[0], event->hits.y[row] - event->beam_spot[1]);
        least = fmin(least, along);
        most = fmax(most, along);
    }
    return json_pack("{so s[II] s[o] s[o]}", "layer", as_ids(work, work->path[place]), "along",
                     (json_int_t)floor(least - margin), (json_int_t)ceil(most + margin), "inner",
                     as_ids(work, work->path[place - 1]), "outer", as_ids(work, work->path[place + 1]));
}

/* `pixels` lists the pixel layers in use, which are what an absent list of layers stands for. */
static td_code list_seeder_changes(const listing *work, json_t *seeder, json_t *pixels, td_error *error)
{
    const td_detector *detector = work->model->detector;
    json_t *used = json_object_get(seeder, used_layers.key),
           *zones = json_object_get(seeder, middle_zones.key),
           *middles = json_object_get(seeder, middle_layers.key),
           *pairs = json_object_get(seeder, layer_pairs.key);
    if (!zones) {
        middles = middles ? middles : detector->middle_layers ? detector->middle_layers : pixels;
        pairs = pairs ? pairs : detector->layer_pairs;
    }
    for (int place = 0; place < work->length; place++) {
        const int layer = work->path[place];
        const bool is_between = place > 0 && place + 1 < work->length;
        if (!is_used(work, layer))
            TD_TRY(add(work, &used_layers, used ? used : pixels, as_entry(work, layer), error));
        if (is_between && middles)
            TD_TRY(add(work, &middle_layers, middles, as_entry(work, layer), error));
        if (is_between && zones)
            TD_TRY(add(work, &middle_zones, zones, zone_at(work, place), error));
        if (place > 0 && pairs)
            TD_TRY(add(work, &layer_pairs, pairs,
                       json_pack("{so so}", "inner", as_entry(work, work->path[place - 1]), "outer",
                                 as_entry(work, layer)),
                       error));
    }
    return TD_OK;
}

static td_code list_for_seeder(listing *work, json_t *seeder, td_error *error)
{
    find_path(work, false);
    if (work->length < TD_TARGET_LAYERS)
        find_path(work, true);
    json_t *pixels = json_array();
    int failed = !pixels;
    for (int layer = 0; layer < work->model->detector->layer_count; layer++)
        if (layer_at(work, layer)->is_pixel && is_used(work, layer))
            failed |= json_array_append_new(pixels, as_entry(work, layer));
    const td_code code = failed ? td_fail_memory(error) : list_seeder_changes(work, seeder, pixels, error);
    json_decref(pixels);
    return code;
}

static json_t *as_tuplet_pair(const listing *work, int inner, int outer)
{
    return json_pack("{so so}", "inner", as_ids(work, inner), "outer", as_ids(work, outer));
}

/* A pair may not be listed twice, so only those that the model lacks are added. `derived` is an empty list.
 */
static td_code list_tuplet_changes(const listing *work, const td_layer_pairs *pairs, json_t *written,
                                   json_t *derived, td_error *error)
{
    bool is_paired[TD_MAX_LAYERS] = {false}; /* by place in the path: with the layer before */
    for (int at = 0; at < pairs->layer_count * pairs->layer_count; at++) {
        const int inner = pairs->layers[at / pairs->layer_count],
                  outer = pairs->layers[at % pairs->layer_count];
        if (pairs->cuts[at].max_dphi == 0)
            continue;
        if (json_array_append_new(derived, as_tuplet_pair(work, inner, outer)) != 0)
            return td_fail_memory(error);
        for (int place = 1; place < work->length; place++)
            is_paired[place] |= work->path[place - 1] == inner && work->path[place] == outer;
    }
    for (int place = 1; place < work->length; place++)
        if (!is_paired[place])
            TD_TRY(add(work, &layer_pairs, written ? written : derived,
                       as_tuplet_pair(work, work->path[place - 1], work->path[place]), error));
    return TD_OK;
}

static td_code list_for_tuplets(listing *work, td_model_settings settings, td_error *error)
{
    find_path(work, false);
    json_t *written = json_object_get(settings.written, layer_pairs.key), *derived = json_array();
    td_layer_pairs pairs = {0};
    td_code code = td_layer_pairs_load(
        &pairs, work->model->detector, written,
        (float)json_number_value(json_object_get(settings.numbers, "doublets.max_z0")),
        (float)json_number_value(json_object_get(settings.numbers, "doublets.max_eta")), error);
    if (code == TD_OK)
        code = list_tuplet_changes(work, &pairs, written, derived, error);
    free(pairs.cuts);
    json_decref(derived);
    return code;
}

td_code td_list_layer_changes(const td_finder_stage *stage, const td_model *model, td_model_settings settings,
                              const td_traced_particle *particle, td_change_list *list, td_error *error)
{
    listing work = {stage, model, particle, list};
    json_t *section = stage->section ? json_object_get(settings.written, stage->section) : settings.written;
    return stage->lists == TD_SEEDER_LISTS   ? list_for_seeder(&work, section, error)
           : stage->lists == TD_TUPLET_LISTS ? list_for_tuplets(&work, settings, error)
                                             : TD_OK;
}
