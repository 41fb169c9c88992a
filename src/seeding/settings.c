/* Reads a seeds model. The defaults are ATLAS's values for the ITk. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/seeding/seeder.h"
#include "src/settings.h"

#define BENDING_PER_TESLA 0.29979e-3F /* 1 / radius in mm, at 1 GeV */
#define NO_LIMIT 1e9

static td_code read_doublet_cuts(json_t *section, td_doublet_cuts *cuts, td_error *error)
{
    *cuts = (td_doublet_cuts){
        .min_length = 10,
        .max_length = 1300,
        .length_by_eta = {168.54F, 92.297F, 1.9757F},
        .max_barrel_dr = {150, 150},
        .min_pt = {0.93F, 0.805F},
        .max_disc_dz = {NO_LIMIT, NO_LIMIT},
        .forward_tau = 4,
        .long_dr = {NO_LIMIT, NO_LIMIT},
        .max_disc_cluster_width = 0.2F,
        .cluster_pitch = 0.2F,
        .cluster_min_tau = 6.7F,
        .cluster_max_tau = {1.6F, 0.15F, 6.1F},
    };
    const td_setting fields[] = {
        {"min_length", TD_SETTING_FLOAT, &cuts->min_length, 0, NO_LIMIT},
        {"max_length", TD_SETTING_FLOAT, &cuts->max_length, 0, NO_LIMIT},
        {"max_length_by_eta", TD_SETTING_FLOAT, cuts->length_by_eta, 0, NO_LIMIT, .count = 3},
        {"max_barrel_dr", TD_SETTING_FLOAT, cuts->max_barrel_dr, 0, NO_LIMIT, .count = 2},
        {"max_disc_dz", TD_SETTING_FLOAT, cuts->max_disc_dz, 0, NO_LIMIT, .count = 2},
        {"min_pt", TD_SETTING_FLOAT, cuts->min_pt, 0.01, NO_LIMIT, .count = 2},
        {"forward_tau", TD_SETTING_FLOAT, &cuts->forward_tau, 0, NO_LIMIT},
        {"d0_allowance", TD_SETTING_FLOAT, &cuts->d0_allowance, 0, 1000},
        {"long_dr", TD_SETTING_FLOAT, cuts->long_dr, 0, NO_LIMIT, .count = 2},
        {"long_d0_allowance", TD_SETTING_FLOAT, &cuts->long_d0_allowance, 0, 1000},
        {"max_disc_cluster_width", TD_SETTING_FLOAT, &cuts->max_disc_cluster_width, 0, NO_LIMIT},
        {"cluster_pitch", TD_SETTING_FLOAT, &cuts->cluster_pitch, 1e-6, NO_LIMIT},
        {"cluster_min_tau", TD_SETTING_FLOAT, &cuts->cluster_min_tau, 0, NO_LIMIT},
        {"cluster_max_tau", TD_SETTING_FLOAT, cuts->cluster_max_tau, 0, NO_LIMIT, .count = 3},
    };
    TD_TRY(td_settings_read_section("doublets", section, fields, TD_COUNT(fields), error));
    if (cuts->long_d0_allowance > cuts->d0_allowance)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "doublets: 'long_d0_allowance' must not be above 'd0_allowance'");
    return TD_OK;
}

static td_code read_triplet_cuts(json_t *section, td_triplet_cuts *cuts, td_error *error)
{
    *cuts = (td_triplet_cuts){.min_pt = 0.72F,
                              .max_d0 = 4,
                              .max_dtau = 0.3F,
                              .breaking_sigmas = 2,
                              .material = {0.036F, 0.036F},
                              .phi_error = 0.01F};
    const td_setting fields[] = {
        {"min_pt", TD_SETTING_FLOAT, &cuts->min_pt, 0.01, NO_LIMIT},
        {"max_d0", TD_SETTING_FLOAT, &cuts->max_d0, 0, 1000},
        {"max_dtau", TD_SETTING_FLOAT, &cuts->max_dtau, 0, NO_LIMIT},
        {"breaking_sigmas", TD_SETTING_FLOAT, &cuts->breaking_sigmas, 0, 1000},
        {"margin_sigmas", TD_SETTING_FLOAT, &cuts->margin_sigmas, 0, 1000},
        {"material", TD_SETTING_FLOAT, cuts->material, 0, 10, .count = 2},
        {"inclined_path", TD_SETTING_BOOL, &cuts->inclined_path},
        {"phi_error", TD_SETTING_FLOAT, &cuts->phi_error, 1e-6, 100},
    };
    return td_settings_read_section("triplets", section, fields, TD_COUNT(fields), error);
}

static td_code read_confirmation(json_t *section, td_confirmation_cuts *cuts, td_error *error)
{
    *cuts = (td_confirmation_cuts){.max_dq_over_pt = 0.15243F, .layer_gap = 20, .votes = 2};
    const td_setting fields[] = {
        {"max_dq_over_pt", TD_SETTING_FLOAT, &cuts->max_dq_over_pt, 0, NO_LIMIT},
        {"sigmas", TD_SETTING_FLOAT, &cuts->sigmas, 0, 1000},
        {"layer_gap", TD_SETTING_FLOAT, &cuts->layer_gap, 0, 1e4},
        {"votes", TD_SETTING_INT, &cuts->votes, 0, 100},

    };
    return td_settings_read_section("confirmation", section, fields, TD_COUNT(fields), error);
}

static td_code read_quality_cuts(json_t *section, td_quality_cuts *cuts, td_error *error)
{
    static const char *const rankings[] = {"d0", "likelihood", NULL};
    *cuts = (td_quality_cuts){.max_d0_penalty = 6,
                              .pt_penalty = 1,
                              .trusted = -NO_LIMIT,
                              .unconfirmed_penalty = 10000,
                              .max_quality = {0, NO_LIMIT},
                              .max_excess = {NO_LIMIT, NO_LIMIT},
                              .vertex_reach = {0.08F, 0.05F}};
    const td_setting fields[] = {
        {"rank_by", TD_SETTING_CHOICE, &cuts->ranking, .choices = rankings},
        {"max_d0_penalty", TD_SETTING_FLOAT, &cuts->max_d0_penalty, 0, NO_LIMIT},
        {"pt_penalty", TD_SETTING_FLOAT, &cuts->pt_penalty, 0, NO_LIMIT},
        {"unconfirmed_penalty", TD_SETTING_FLOAT, &cuts->unconfirmed_penalty, 0, NO_LIMIT},
        {"trusted", TD_SETTING_FLOAT, &cuts->trusted, -NO_LIMIT, NO_LIMIT},
        {"soft_pt", TD_SETTING_FLOAT, &cuts->soft_pt, 0, NO_LIMIT},
        {"max_unconfirmed", TD_SETTING_FLOAT, &cuts->max_quality[false], -NO_LIMIT, NO_LIMIT},
        {"max_confirmed", TD_SETTING_FLOAT, &cuts->max_quality[true], -NO_LIMIT, NO_LIMIT},
        {"max_unconfirmed_excess", TD_SETTING_FLOAT, &cuts->max_excess[false], 0, NO_LIMIT},
        {"max_confirmed_excess", TD_SETTING_FLOAT, &cuts->max_excess[true], 0, NO_LIMIT},
        {"vertex_weights", TD_SETTING_FLOAT, cuts->vertex_weight, 0, 100, .count = 2},
        {"vertex_reach", TD_SETTING_FLOAT, cuts->vertex_reach, 0, 1e3, .count = 2},
    };
    return td_settings_read_section("quality", section, fields, TD_COUNT(fields), error);
}

/* Marks the detector's layers that an entry such as {"volume_id": 8, "layer_ids": [4, 6]} names, by giving
 * them its range of radii. */
static td_code mark_layers(const td_detector *detector, json_t *entry, bool takes_radii, float (*radii)[2],
                           td_error *error)
{
    int volume = 0;
    json_t *ids = NULL;
    float r[2] = {0, INFINITY};
    const td_setting fields[] = {
        {"volume_id", TD_SETTING_INT, &volume, 0, INT32_MAX, .required = true},
        {"layer_ids", TD_SETTING_ARRAY, &ids},
        {"r", TD_SETTING_FLOAT, r, 0, NO_LIMIT, .count = 2},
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

/* An absent list means every pixel layer. Layers that are not chosen keep a range that ends at zero. */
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

typedef struct {
    json_t *used, *middle, *prompt;
    float barrel_errors[2], disc_errors[2]; /* r, z */
} layer_settings;

static td_seed_layer describe_layer(const td_detector *detector, const td_detector_layer *layer,
                                    const float middle_r[2], const layer_settings *settings)
{
    const float apart = 1e5F; /* no barrel layer is as deep as a disc */
    const float *errors = layer->is_barrel ? settings->barrel_errors : settings->disc_errors,
                z = (layer->z_min + layer->z_max) / 2;
    return (td_seed_layer){
        .is_barrel = layer->is_barrel,
        .middle_r = {middle_r[0], middle_r[1] > 0 ? middle_r[1] : -1},
        .bending = BENDING_PER_TESLA * td_detector_field(detector, (layer->r_min + layer->r_max) / 2, z),
        .var_r = errors[0] * errors[0],
        .var_z = errors[1] * errors[1],
        .depth = layer->is_barrel ? (layer->r_min + layer->r_max) / 2 : apart + z,
    };
}

static td_code set_up_layers(td_seeder *seeder, const layer_settings *settings, td_error *error)
{
    const td_detector *detector = seeder->detector;
    float used[TD_MAX_LAYERS][2] = {{0}}, middle[TD_MAX_LAYERS][2] = {{0}}, prompt[TD_MAX_LAYERS][2] = {{0}};
    if (settings->prompt)
        TD_TRY(choose_layers(detector, "prompt_layers", settings->prompt, false, prompt, error));
    TD_TRY(choose_layers(detector, "layers", settings->used, false, used, error));
    TD_TRY(settings->middle ? choose_layers(detector, "middle_layers", settings->middle, true, middle, error)
                            : choose_layers(detector, "the detector's middle_layers", detector->middle_layers,
                                            true, middle, error));
    seeder->layer_index =
        calloc((size_t)detector->volume_limit * detector->layer_limit, sizeof *seeder->layer_index);
    if (!seeder->layer_index)
        return td_fail_memory(error);

    bool has_middle = false;
    for (int i = 0; i < detector->layer_count; i++) {
        const td_detector_layer *layer = &detector->layers[i];
        const bool is_used = used[i][1] > 0, is_middle = middle[i][1] > 0;
        seeder->layer_index[layer->volume_id * detector->layer_limit + layer->layer_id] =
            (int16_t)(is_used ? seeder->layer_count : -1);
        if (!is_used && is_middle && settings->middle)
            return td_fail(error, TD_INVALID_ARGUMENT,
                           "layer %d of volume %d is in 'middle_layers' but not in 'layers'", layer->layer_id,
                           layer->volume_id);
        if (!is_used)
            continue;
        seeder->layers[seeder->layer_count] = describe_layer(detector, layer, middle[i], settings);
        seeder->layers[seeder->layer_count].is_prompt = prompt[i][1] > 0;
        if (is_middle && !(seeder->layers[seeder->layer_count].bending > 0))
            return td_fail(error, TD_INVALID_ARGUMENT,
                           "layer %d of volume %d is a middle layer, so its field must be above zero",
                           layer->layer_id, layer->volume_id);
        seeder->layer_count++;
        has_middle = has_middle || is_middle;
    }
    if (seeder->layer_count < 3 || !has_middle)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "seeding needs at least three layers, one of them a middle layer");
    return TD_OK;
}

/* Marks the seeder's layers that one side of a pair names. The detector's pairs may name others too. */
static td_code mark_side(const td_seeder *seeder, const char *key, json_t *entry, bool is_own, bool *marked,
                         td_error *error)
{
    const td_detector *detector = seeder->detector;
    float radii[TD_MAX_LAYERS][2] = {{0}};
    if (mark_layers(detector, entry, false, radii, error) != TD_OK)
        return td_error_context(error, "%s", key);
    for (int i = 0; i < detector->layer_count; i++) {
        const td_detector_layer *layer = &detector->layers[i];
        const int own = seeder->layer_index[layer->volume_id * detector->layer_limit + layer->layer_id];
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

/* An absent list means the detector's, or else every pair. */
static td_code set_up_pairs(td_seeder *seeder, json_t *own, td_error *error)
{
    json_t *list = own ? own : seeder->detector->layer_pairs;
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

td_code td_seeder_load(td_seeder *seeder, const td_detector *detector, json_t *settings, td_error *error)
{
    td_seed_cuts *cuts = &seeder->cuts;
    *cuts = (td_seed_cuts){.seeds_per_middle = 3, .phi_bins = 512};
    seeder->max_z0 = 200;
    seeder->detector = detector;
    seeder->max_eta = 4;
    double max_work = 1e11;
    seeder->max_work_per_hit = 2e5;
    json_t *pairs = NULL, *doublets = NULL, *triplets = NULL, *confirmation = NULL, *quality = NULL;
    layer_settings layers = {.barrel_errors = {0.01F, 0.02F}, .disc_errors = {0.02F, 0.01F}};
    const td_setting fields[] = {
        {"layers", TD_SETTING_ARRAY, &layers.used},
        {"layer_pairs", TD_SETTING_ARRAY, &pairs},
        {"middle_layers", TD_SETTING_ARRAY, &layers.middle},
        {"prompt_layers", TD_SETTING_ARRAY, &layers.prompt},
        {"barrel_errors", TD_SETTING_FLOAT, layers.barrel_errors, 1e-6, 100, .count = 2},
        {"disc_errors", TD_SETTING_FLOAT, layers.disc_errors, 1e-6, 100, .count = 2},
        {"max_z0", TD_SETTING_FLOAT, &seeder->max_z0, 0, 1e4},
        {"max_eta", TD_SETTING_FLOAT, &seeder->max_eta, 0, 10},
        {"z0_margin", TD_SETTING_FLOAT, &seeder->z0_margin, 0, 1e4},
        {"eta_margin", TD_SETTING_FLOAT, &seeder->eta_margin, 0, 10},
        {"doublets", TD_SETTING_OBJECT, &doublets},
        {"triplets", TD_SETTING_OBJECT, &triplets},
        {"confirmation", TD_SETTING_OBJECT, &confirmation},
        {"quality", TD_SETTING_OBJECT, &quality},
        {"seeds_per_middle", TD_SETTING_INT, &cuts->seeds_per_middle, 1, TD_MAX_SEEDS_PER_MIDDLE},
        {"phi_bins", TD_SETTING_INT, &cuts->phi_bins, 8, 4096},
        {"max_work", TD_SETTING_DOUBLE, &max_work, 1, 1e15},
        {"max_work_per_hit", TD_SETTING_DOUBLE, &seeder->max_work_per_hit, 1, 1e15},
    };
    TD_TRY(td_settings_read(settings, fields, TD_COUNT(fields), error));
    if (cuts->phi_bins & (cuts->phi_bins - 1))
        return td_fail(error, TD_INVALID_ARGUMENT, "'phi_bins' must be a power of two");
    cuts->max_work = (uint64_t)max_work;
    TD_TRY(read_doublet_cuts(doublets, &cuts->doublet, error));
    TD_TRY(read_triplet_cuts(triplets, &cuts->triplet, error));
    TD_TRY(read_confirmation(confirmation, &cuts->confirmation, error));
    TD_TRY(read_quality_cuts(quality, &cuts->quality, error));
    TD_TRY(set_up_layers(seeder, &layers, error));
    return set_up_pairs(seeder, pairs, error);
}

void td_seeder_release(td_seeder *seeder)
{
    free(seeder->pairs);
    free(seeder->layer_index);
}
