/* Reads a seeder's settings. Where ATLAS's Fast Track Finder has a cut, its default here is ATLAS's value for
 * the ITk. docs/reference/seeding.md says what each cut rejects. */
#include "src/seeds/settings.h"

#include <math.h>
#include <stdlib.h>

#include "src/core/settings.h"
#include "src/seeds/layers.h"
#include "src/seeds/links.h"

static td_code read_doublet_cuts(json_t *section, td_doublet_cuts *cuts, td_error *error)
{
    *cuts = (td_doublet_cuts){
        .min_length = 10,   /* mm: closer hits give a poor direction */
        .max_length = 1300, /* mm */
        /* mm: 169 at eta 0 and 1159 at eta 3, where discs are far apart. */
        .length_by_eta = {168.54F, 92.297F, 1.9757F},
        .max_barrel_dr = {150, 150}, /* mm */
        .min_pt = {0.93F, 0.805F},   /* GeV; looser in the forward region */
        .max_disc_dz = {TD_NO_LIMIT, TD_NO_LIMIT},
        .forward_tau = 4,
        .long_dr = {TD_NO_LIMIT, TD_NO_LIMIT},
        .max_disc_cluster_width = 0.2F, /* mm: tracks from the beam meet a disc nearly head on */
        .cluster_pitch = 0.2F, /* this and the next two tie a barrel cluster's length to its track's slope */
        .cluster_min_tau = 6.7F,
        .cluster_max_tau = {1.6F, 0.15F, 6.1F},
    };
    const td_setting fields[] = {
        {"min_length", TD_SETTING_FLOAT, &cuts->min_length, 0, TD_NO_LIMIT},
        {"max_length", TD_SETTING_FLOAT, &cuts->max_length, 0, TD_NO_LIMIT},
        {"max_length_by_eta", TD_SETTING_FLOAT, cuts->length_by_eta, 0, TD_NO_LIMIT, .count = 3},
        {"max_barrel_dr", TD_SETTING_FLOAT, cuts->max_barrel_dr, 0, TD_NO_LIMIT, .count = 2},
        {"max_disc_dz", TD_SETTING_FLOAT, cuts->max_disc_dz, 0, TD_NO_LIMIT, .count = 2},
        {"min_pt", TD_SETTING_FLOAT, cuts->min_pt, 0.01, TD_NO_LIMIT, .count = 2},
        {"forward_tau", TD_SETTING_FLOAT, &cuts->forward_tau, 0, TD_NO_LIMIT},
        {"d0_allowance", TD_SETTING_FLOAT, &cuts->d0_allowance, 0, 1000},
        {"long_dr", TD_SETTING_FLOAT, cuts->long_dr, 0, TD_NO_LIMIT, .count = 2},
        {"long_d0_allowance", TD_SETTING_FLOAT, &cuts->long_d0_allowance, 0, 1000},
        {"max_disc_cluster_width", TD_SETTING_FLOAT, &cuts->max_disc_cluster_width, 0, TD_NO_LIMIT},
        {"cluster_pitch", TD_SETTING_FLOAT, &cuts->cluster_pitch, 1e-6, TD_NO_LIMIT},
        {"cluster_min_tau", TD_SETTING_FLOAT, &cuts->cluster_min_tau, 0, TD_NO_LIMIT},
        {"cluster_max_tau", TD_SETTING_FLOAT, cuts->cluster_max_tau, 0, TD_NO_LIMIT, .count = 3},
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
        {"min_pt", TD_SETTING_FLOAT, &cuts->min_pt, 0.01, TD_NO_LIMIT},
        {"max_d0", TD_SETTING_FLOAT, &cuts->max_d0, 0, 1000},
        {"max_dtau", TD_SETTING_FLOAT, &cuts->max_dtau, 0, TD_NO_LIMIT},
        {"breaking_sigmas", TD_SETTING_FLOAT, &cuts->breaking_sigmas, 0, 1000},
        {"margin_sigmas", TD_SETTING_FLOAT, &cuts->margin_sigmas, 0, 1000},
        {"material", TD_SETTING_FLOAT, cuts->material, 0, 10, .count = 2},
        {"inclined_path", TD_SETTING_BOOL, &cuts->inclined_path},
        {"phi_error", TD_SETTING_FLOAT, &cuts->phi_error, 1e-6, 100},
    };
    return td_settings_read_section("triplets", section, fields, TD_COUNT(fields), error);
}

/* An electron may radiate before its seed's hits. In the usual 0.05 radiation lengths there, 2% lose over two
 * thirds of their energy. */
static void allow_for_radiation(td_seed_cuts *cuts)
{
    const float kept = 1.0F / 3;
    cuts->doublet.min_pt[0] *= kept;
    cuts->doublet.min_pt[1] *= kept;
    cuts->triplet.min_pt *= kept;
}

static td_code read_confirmation(json_t *section, td_confirmation_cuts *cuts, td_error *error)
{
    /* The limit on q/pT is in 1/GeV, and the gap in mm. */
    *cuts = (td_confirmation_cuts){.max_dq_over_pt = 0.15243F, .layer_gap = 20, .votes = 2};
    const td_setting fields[] = {
        {"max_dq_over_pt", TD_SETTING_FLOAT, &cuts->max_dq_over_pt, 0, TD_NO_LIMIT},
        {"sigmas", TD_SETTING_FLOAT, &cuts->sigmas, 0, 1000},
        {"layer_gap", TD_SETTING_FLOAT, &cuts->layer_gap, 0, 1e4},
        {"votes", TD_SETTING_INT, &cuts->votes, 0, 100},
    };
    return td_settings_read_section("confirmation", section, fields, TD_COUNT(fields), error);
}

static td_code read_quality_cuts(json_t *section, td_quality_cuts *cuts, td_error *error)
{
    static const char *const rankings[] = {"d0", "likelihood", NULL};
    /* An unconfirmed seed's penalty is far above its limit of 0. So by default, as in ATLAS, every seed needs
     * a fourth hit. */
    *cuts = (td_quality_cuts){.max_d0_penalty = 6,
                              .pt_penalty = 1,
                              .trusted = -TD_NO_LIMIT,
                              .unconfirmed_penalty = 10000,
                              .max_quality = {0, TD_NO_LIMIT},
                              .max_excess = {TD_NO_LIMIT, TD_NO_LIMIT},
                              .vertex_reach = {0.08F, 0.05F}};
    const td_setting fields[] = {
        {"rank_by", TD_SETTING_CHOICE, &cuts->ranking, .choices = rankings},
        {"max_d0_penalty", TD_SETTING_FLOAT, &cuts->max_d0_penalty, 0, TD_NO_LIMIT},
        {"pt_penalty", TD_SETTING_FLOAT, &cuts->pt_penalty, 0, TD_NO_LIMIT},
        {"unconfirmed_penalty", TD_SETTING_FLOAT, &cuts->unconfirmed_penalty, 0, TD_NO_LIMIT},
        {"trusted", TD_SETTING_FLOAT, &cuts->trusted, -TD_NO_LIMIT, TD_NO_LIMIT},
        {"soft_pt", TD_SETTING_FLOAT, &cuts->soft_pt, 0, TD_NO_LIMIT},
        {"max_unconfirmed", TD_SETTING_FLOAT, &cuts->max_quality[false], -TD_NO_LIMIT, TD_NO_LIMIT},
        {"max_confirmed", TD_SETTING_FLOAT, &cuts->max_quality[true], -TD_NO_LIMIT, TD_NO_LIMIT},
        {"max_unconfirmed_excess", TD_SETTING_FLOAT, &cuts->max_excess[false], 0, TD_NO_LIMIT},
        {"max_confirmed_excess", TD_SETTING_FLOAT, &cuts->max_excess[true], 0, TD_NO_LIMIT},
        {"vertex_weights", TD_SETTING_FLOAT, cuts->vertex_weight, 0, 100, .count = 2},
        {"vertex_reach", TD_SETTING_FLOAT, cuts->vertex_reach, 0, 1e3, .count = 2},
    };
    return td_settings_read_section("quality", section, fields, TD_COUNT(fields), error);
}

static td_code read_chaining(json_t *section, td_seed_cuts *all, td_error *error)
{
    td_chain_cuts *cuts = &all->chain;
    /* The defaults are empirical. Qualities and penalties are logs of odds. A true hit fails the cut on chi2,
     * with its two degrees of freedom, about once in a thousand. */
    *cuts = (td_chain_cuts){.layers = section ? 2 : 0,
                            .candidates = 6,
                            .max_triplet_quality = 8,
                            .max_chi2 = 14,
                            .hole_penalty = 3,
                            .start_penalty = TD_NO_LIMIT,
                            .stop_penalty = 4};
    const td_setting fields[] = {
        {"layers", TD_SETTING_INT, &cuts->layers, 0, 8},
        {"candidates", TD_SETTING_INT, &cuts->candidates, 1, TD_MAX_SEEDS_PER_MIDDLE},
        {"max_triplet_quality", TD_SETTING_FLOAT, &cuts->max_triplet_quality, -TD_NO_LIMIT, TD_NO_LIMIT},
        {"max_chi2", TD_SETTING_FLOAT, &cuts->max_chi2, 0, 1e4},
        {"hole_penalty", TD_SETTING_FLOAT, &cuts->hole_penalty, 0.01, 100},
        {"late_penalty", TD_SETTING_FLOAT, &cuts->late_penalty, 0, 100},
        {"usual_hits", TD_SETTING_FLOAT, &cuts->usual_hits, 0, TD_NO_LIMIT},
        {"start_penalty", TD_SETTING_FLOAT, &cuts->start_penalty, 0, TD_NO_LIMIT},
        {"stop_penalty", TD_SETTING_FLOAT, &cuts->stop_penalty, 0, 100},
    };
    TD_TRY(td_settings_read_section("chaining", section, fields, TD_COUNT(fields), error));
    all->candidates_per_middle =
        cuts->layers > 0 ? TD_MAX(cuts->candidates, all->seeds_per_middle) : all->seeds_per_middle;
    if (cuts->layers == 0)
        cuts->max_triplet_quality = INFINITY;
    else if (all->quality.ranking != TD_RANK_BY_LIKELIHOOD)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "chaining adds to a likelihood, so quality's 'rank_by' must be 'likelihood'");
    return TD_OK;
}

td_code td_seeder_load(td_seeder *seeder, const td_detector *detector, json_t *settings, td_error *error)
{
    td_seed_cuts *cuts = &seeder->cuts;
    *cuts = (td_seed_cuts){.seeds_per_middle = 3, .phi_bins = 512};
    seeder->max_z0 = 200;
    seeder->detector = detector;
    seeder->max_eta = 4;
    /* For scale, a simulated TrackML event needs about 8e7 at pile-up 200, and 4e10 at 2000. */
    double max_work = 1e11;
    seeder->max_work_per_hit = 2e5;
    json_t *pairs = NULL, *doublets = NULL, *triplets = NULL, *confirmation = NULL, *quality = NULL;
    json_t *zones = NULL, *chaining = NULL;
    static const char *const error_sources[] = {"settings", "detector", NULL};
    td_seed_layer_settings layers = {.barrel_errors = {0.01F, 0.02F}, .disc_errors = {0.02F, 0.01F}};
    const td_setting fields[] = {
        {"layers", TD_SETTING_ARRAY, &layers.used},
        {"layer_pairs", TD_SETTING_ARRAY, &pairs},
        {"middle_layers", TD_SETTING_ARRAY, &layers.middle},
        {"middle_zones", TD_SETTING_ARRAY, &zones},
        {"prompt_layers", TD_SETTING_ARRAY, &layers.prompt},
        {"errors", TD_SETTING_CHOICE, &layers.errors, .choices = error_sources},
        {"barrel_errors", TD_SETTING_FLOAT, layers.barrel_errors, 1e-6, 100, .count = 2},
        {"disc_errors", TD_SETTING_FLOAT, layers.disc_errors, 1e-6, 100, .count = 2},
        {"max_z0", TD_SETTING_FLOAT, &seeder->max_z0, 0, 1e4},
        {"max_eta", TD_SETTING_FLOAT, &seeder->max_eta, 0, 10},
        {"z0_margin", TD_SETTING_FLOAT, &seeder->z0_margin, 0, 1e4},
        {"eta_margin", TD_SETTING_FLOAT, &seeder->eta_margin, 0, 10},
        {"doublets", TD_SETTING_OBJECT, &doublets},
        {"triplets", TD_SETTING_OBJECT, &triplets},
        {"confirmation", TD_SETTING_OBJECT, &confirmation},
        {"chaining", TD_SETTING_OBJECT, &chaining},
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
    /* One warp searches from a middle hit, so that hit has a limit of its own: about a tenth of a second of a
     * GPU's warp, or more in proportion if max_work is raised. */
    const double usual_middle_work = 2e8, middle_share = 2e-3;
    cuts->max_middle_work = (uint64_t)TD_MAX(usual_middle_work, middle_share * max_work);
    TD_TRY(read_doublet_cuts(doublets, &cuts->doublet, error));
    TD_TRY(read_triplet_cuts(triplets, &cuts->triplet, error));
    if (seeder->seeks_electrons)
        allow_for_radiation(cuts);
    TD_TRY(read_confirmation(confirmation, &cuts->confirmation, error));
    TD_TRY(read_quality_cuts(quality, &cuts->quality, error));
    TD_TRY(read_chaining(chaining, cuts, error));
    /* The likelihood counts each layer's hits by sectors of phi, and a sector must be a whole number of
     * bins. */
    if (cuts->quality.ranking == TD_RANK_BY_LIKELIHOOD)
        cuts->phi_bins = TD_MAX(cuts->phi_bins, TD_PHI_SECTORS);
    layers.has_zones = zones != NULL;
    TD_TRY(td_seeder_set_up_layers(seeder, &layers, error));
    TD_TRY(td_seeder_set_up_pairs(seeder, pairs, layers.has_zones, error));
    TD_TRY(td_seeder_set_up_links(seeder, zones, error));
    return td_seeder_set_up_successors(seeder, error);
}

void td_seeder_release(td_seeder *seeder)
{
    free(seeder->links);
    free(seeder->successors);
    free(seeder->pairs);
    free(seeder->layer_index);
}
