/* Reads a pixel_tracks model. docs/reference/pixel-tracks.md says what each cut rejects. */
#include <math.h>
#include <stdlib.h>

#include "src/core/settings.h"
#include "src/detector/helix.h"
#include "src/seeds/settings.h"
#include "src/tracks/contest.h"
#include "src/tuplets/finder.h"

/* The cuts that the seeder's search applies. */
typedef struct {
    int phi_bins;
    float max_z0, max_eta, min_pt;
    /* The cut on pT is loosened by a d0, in mm. The first is for doublets up to `long_dr` long in r, whose
     * bend is mostly error, and the second for the rest. */
    float d0_allowance[2], long_dr;
} search_cuts;

static td_code read_doublet_cuts(json_t *section, search_cuts *search, td_tuplet_cuts *cuts, td_error *error)
{
    const td_setting fields[] = {
        {"phi_bins", TD_SETTING_INT, &search->phi_bins, 8, 4096},
        {"max_z0", TD_SETTING_FLOAT, &search->max_z0, 0, 1e4},
        {"max_eta", TD_SETTING_FLOAT, &search->max_eta, 0, 10},
        {"min_pt", TD_SETTING_FLOAT, &search->min_pt, 0.01, TD_NO_LIMIT},
        {"d0_allowance", TD_SETTING_FLOAT, search->d0_allowance, 0, 1000, .count = 2},
        {"long_dr", TD_SETTING_FLOAT, &search->long_dr, 0, TD_NO_LIMIT},
        {"sensor_thickness", TD_SETTING_FLOAT, &cuts->sensor_thickness, 0, 15},
        {"cluster_tolerance", TD_SETTING_FLOAT, cuts->cluster_tolerance, 0, TD_NO_LIMIT, .count = 2},
        {"fishbone_distance", TD_SETTING_FLOAT, &cuts->fishbone_distance, 0, 10},
    };
    TD_TRY(td_settings_read_section("doublets", section, fields, TD_COUNT(fields), error));
    if (search->d0_allowance[1] > search->d0_allowance[0])
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "doublets: the second 'd0_allowance' must not be above the first");
    return TD_OK;
}

static td_code read_link_cuts(json_t *section, td_tuplet_cuts *cuts, td_error *error)
{
    const td_setting fields[] = {
        {"sigmas", TD_SETTING_FLOAT, &cuts->link_sigmas, 0, 1000},
        {"max_d0", TD_SETTING_FLOAT, &cuts->link_d0, 0, 1000},
        {"curvature_sigmas", TD_SETTING_FLOAT, &cuts->curvature_sigmas, 0, 1000},
    };
    return td_settings_read_section("connections", section, fields, TD_COUNT(fields), error);
}

static td_code read_fit_cuts(json_t *section, td_tuplet_cuts *cuts, td_error *error)
{
    const td_setting fields[] = {
        {"max_chi2_per_dof", TD_SETTING_FLOAT, &cuts->max_chi2_per_dof, 0, TD_NO_LIMIT},
        {"min_pt", TD_SETTING_FLOAT, &cuts->min_pt, 0, TD_NO_LIMIT},
        {"max_d0", TD_SETTING_FLOAT, &cuts->max_d0, 0, TD_NO_LIMIT},
    };
    return td_settings_read_section("fit", section, fields, TD_COUNT(fields), error);
}

static td_code read_ambiguity_cuts(json_t *section, td_tuplet_cuts *cuts, td_error *error)
{
    static const char *const rankings[] = {"likelihood", "chi2", NULL};
    const td_setting fields[] = {
        {"rank_by", TD_SETTING_CHOICE, &cuts->ranking, .choices = rankings},
        {"beam_width", TD_SETTING_FLOAT, &cuts->beam_width, 0, 1000},
        {"hole_weight", TD_SETTING_FLOAT, &cuts->hole_weight, -100, 0},
        TD_CONTEST_SETTINGS(&cuts->contest),
    };
    TD_TRY(td_settings_read_section("ambiguity", section, fields, TD_COUNT(fields), error));
    /* Ranking by chi2 gives weights that are not logs of odds, so the settings that take them as such are
     * turned off. */
    if (cuts->ranking == TD_RANK_TUPLETS_BY_CHI2)
        cuts->contest.vertex_weight = cuts->contest.min_weight = 0;
    return TD_OK;
}

static json_t *name_layer(const td_detector *detector, int index)
{
    const td_detector_layer *layer = &detector->layers[index];
    return json_pack("{si s[i]}", "volume_id", layer->volume_id, "layer_ids", layer->layer_id);
}

/* Loads a seeder on the paired layers, and replaces its cuts on doublets with this finder's. */
static td_code load_seeder(td_tuplet_finder *finder, const td_detector *detector, const search_cuts *search,
                           td_error *error)
{
    const td_layer_pairs *pairs = &finder->pairs;
    json_t *layers = json_array(), *joined = json_array();
    int failed = !layers || !joined;
    for (int i = 0; i < pairs->layer_count; i++)
        failed |= json_array_append_new(layers, name_layer(detector, pairs->layers[i]));
    for (int at = 0; at < pairs->layer_count * pairs->layer_count; at++)
        if (pairs->cuts[at].max_dphi > 0)
            failed |= json_array_append_new(
                joined, json_pack("{sO sO}", "inner", json_array_get(layers, at / pairs->layer_count),
                                  "outer", json_array_get(layers, at % pairs->layer_count)));
    json_t *settings =
        failed ? NULL
               : json_pack("{sO sO sO si sf sf s{sf}}", "layers", layers, "middle_layers", layers,
                           "layer_pairs", joined, "phi_bins", search->phi_bins, "max_z0", search->max_z0,
                           "max_eta", search->max_eta, "doublets", "max_length", TD_NO_LIMIT);
    const td_code code =
        settings ? td_seeder_load(&finder->seeder, detector, settings, error) : td_fail_memory(error);
    json_decref(settings);
    json_decref(joined);
    json_decref(layers);
    TD_TRY(code);
    finder->seeder.cuts.doublet = (td_doublet_cuts){.min_length = 1,
                                                    .max_length = TD_NO_LIMIT,
                                                    .max_disc_dz = {TD_NO_LIMIT, TD_NO_LIMIT},
                                                    .length_by_eta = {TD_NO_LIMIT},
                                                    .max_barrel_dr = {TD_NO_LIMIT, TD_NO_LIMIT},
                                                    .min_pt = {search->min_pt, search->min_pt},
                                                    .d0_allowance = search->d0_allowance[0],
                                                    .long_d0_allowance = search->d0_allowance[1],
                                                    .long_dr = {search->long_dr, search->long_dr},
                                                    .max_disc_cluster_width = INFINITY};
    return TD_OK;
}

/* It works in double precision and then rounds, so that the floats are the same with every C library. */
static td_tuplet_layer describe_layer(const td_detector *detector, int index)
{
    const double least_eta = 0.1; /* a narrower layer would seem to have a huge density of hits */
    const td_detector_layer *layer = &detector->layers[index];
    const double power = td_highland(fmax(layer->scattering > 0 ? layer->scattering : layer->material, 1e-6));
    const float error = fmaxf(layer->resolution[0], layer->resolution[1]);
    const double r = ((double)layer->r_min + layer->r_max) / 2;
    const double eta = layer->is_barrel ? asinh(layer->z_max / r) - asinh(layer->z_min / r)
                                        : log((double)layer->r_max / layer->r_min);
    return (td_tuplet_layer){index, (float)(power * power), error * error,
                             (float)(2 * M_PI * fmax(eta, least_eta))};
}

/* The defaults are empirical. Weights are logs of odds, so 0 is an even chance. */
static td_tuplet_cuts usual_cuts(const td_detector *detector)
{
    return (td_tuplet_cuts){.cluster_tolerance = {0.3F, 0.5F}, /* mm */
                            /* mm: closer hits are one track's, in overlapping modules. */
                            .fishbone_distance = 0.08F,
                            /* Rejects a kink that scattering and errors would seldom give. */
                            .link_sigmas = 4,
                            /* mm: rejects a triplet that misses the beam by more, beyond its errors. */
                            .link_d0 = 0.2F,
                            .curvature_sigmas = 4, /* rejects a chain whose bend changes along it */
                            .min_layers = 3,
                            .max_chi2_per_dof = 10,
                            /* GeV: below the doublets' cut, so that a poor measurement loses no track. */
                            .min_pt = 0.5F,
                            .max_d0 = 3, /* mm */
                            .beam_width = fmaxf(detector->beam_size[0], detector->beam_size[1]),
                            .hole_weight = -3, /* about the log of a 5% chance to miss a layer */
                            .contest = {.min_weight = 1,
                                        .trusted_weight = 5,
                                        .vertex_weight = 1,
                                        .vertex_reach = {0.08F, 0.05F},
                                        .max_shared = 0.25F}};
}

td_code td_tuplet_finder_load(td_tuplet_finder *finder, const td_detector *detector, json_t *settings,
                              td_error *error)
{
    td_tuplet_cuts *cuts = &finder->cuts;
    *cuts = usual_cuts(detector);
    search_cuts search = {.phi_bins = 1024,
                          .max_z0 = 200,
                          .max_eta = 4.1F,
                          .min_pt = 0.85F,
                          .d0_allowance = {0.8F, 0.1F},
                          .long_dr = 20};
    finder->max_work = 1.2e10;
    finder->max_work_per_hit = 6e4;
    json_t *pairs = NULL, *doublets = NULL, *links = NULL, *fit = NULL, *ambiguity = NULL;
    const td_setting fields[] = {
        {"min_layers", TD_SETTING_INT, &cuts->min_layers, 3, TD_MAX_TUPLET_LAYERS},
        {"layer_pairs", TD_SETTING_ARRAY, &pairs},
        {"doublets", TD_SETTING_OBJECT, &doublets},
        {"connections", TD_SETTING_OBJECT, &links},
        {"fit", TD_SETTING_OBJECT, &fit},
        {"ambiguity", TD_SETTING_OBJECT, &ambiguity},
        {"max_work", TD_SETTING_DOUBLE, &finder->max_work, 1, 1e12},
        {"max_work_per_hit", TD_SETTING_DOUBLE, &finder->max_work_per_hit, 1, 1e12},
    };
    TD_TRY(td_settings_read(settings, fields, TD_COUNT(fields), error));
    TD_TRY(read_doublet_cuts(doublets, &search, cuts, error));
    TD_TRY(read_link_cuts(links, cuts, error));
    TD_TRY(read_fit_cuts(fit, cuts, error));
    TD_TRY(read_ambiguity_cuts(ambiguity, cuts, error));
    if (td_layer_pairs_load(&finder->pairs, detector, pairs, search.max_z0, search.max_eta, error) != TD_OK)
        return td_error_context(error, "layer_pairs");
    if (finder->pairs.longest_path < cuts->min_layers)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "'min_layers' is %d, but no path through 'layer_pairs' has more than %d",
                       cuts->min_layers, finder->pairs.longest_path);
    for (int i = 0; i < finder->pairs.layer_count; i++)
        finder->layers[i] = describe_layer(detector, finder->pairs.layers[i]);
    return load_seeder(finder, detector, &search, error);
}

void td_tuplet_finder_release(td_tuplet_finder *finder)
{
    td_seeder_release(&finder->seeder);
    free(finder->pairs.cuts);
}
