/* Reads the section "fit" of a model. docs/reference/fitting.md lists its settings. */

#include "src/core/settings.h"
#include "src/detector/helix.h"
#include "src/fit/fitter.h"

enum { MAX_HITS = 128 }; /* the longest track that settings may allow */

static td_code read_eta_range(json_t *entry, td_fit_cuts *cuts, td_error *error)
{
    const float no_limit = 1e30F;
    if (cuts->eta_ranges == TD_MAX_ETA_RANGES)
        return td_fail(error, TD_INVALID_ARGUMENT, "there may be at most %d", TD_MAX_ETA_RANGES);
    td_eta_cuts *range = &cuts->by_eta[cuts->eta_ranges++];
    *range = (td_eta_cuts){.max_d0 = no_limit, .max_z0 = no_limit, .max_holes = MAX_HITS};
    float max_eta = 0;
    const td_setting fields[] = {
        {"max_eta", TD_SETTING_FLOAT, &max_eta, 0, 20, .required = true},
        {"min_hits", TD_SETTING_INT, &range->min_hits, 0, MAX_HITS},
        {"min_pixel_hits", TD_SETTING_INT, &range->min_pixel_hits, 0, MAX_HITS},
        {"max_holes", TD_SETTING_INT, &range->max_holes, 0, MAX_HITS},
        {"min_pt", TD_SETTING_FLOAT, &range->min_pt, 0, no_limit},
        {"max_d0", TD_SETTING_FLOAT, &range->max_d0, 0, no_limit},
        {"max_z0", TD_SETTING_FLOAT, &range->max_z0, 0, no_limit},
    };
    TD_TRY(td_settings_read(entry, fields, TD_COUNT(fields), error));
    range->max_tau = td_tau_of(max_eta);
    return range > cuts->by_eta && range->max_tau <= range[-1].max_tau
               ? td_fail(error, TD_INVALID_ARGUMENT, "'max_eta' must be above that of the entry before")
               : TD_OK;
}

td_code td_fitter_load(td_fitter *fitter, const td_detector *detector, json_t *section, td_error *error)
{
    const double no_limit = 1e30;
    float max_eta = 4.5F;
    /* The default cuts are loose, and reject only what is surely not a track from near the beam. A true hit
     * has a chi2 above 25, with its two degrees of freedom, about 4 times in a million if its errors are
     * Gaussian. */
    *fitter = (td_fitter){detector,
                          {.max_hit_chi2 = 25,
                           .max_chi2_per_dof = 10,
                           .min_pt = 0.1F,
                           .max_d0 = 10,
                           .max_z0 = 300,
                           .min_layers = 3,
                           .min_hits = 3,
                           .max_hits = 48,
                           .max_dropped_hits = 3,
                           .strip_hit_worth = 1}};
    json_t *by_eta = NULL;
    bool gives_details = false;
    int particle = TD_PION;
    td_fit_cuts *cuts = &fitter->cuts;
    const td_setting fields[] = {
        {"max_hit_chi2", TD_SETTING_FLOAT, &cuts->max_hit_chi2, 0, no_limit},
        {"max_dropped_hits", TD_SETTING_INT, &cuts->max_dropped_hits, 0, 16},
        {"max_chi2_per_dof", TD_SETTING_FLOAT, &cuts->max_chi2_per_dof, 0, no_limit},
        {"min_layers", TD_SETTING_INT, &cuts->min_layers, 3, MAX_HITS},
        {"min_hits", TD_SETTING_INT, &cuts->min_hits, 3, MAX_HITS},
        {"max_hits", TD_SETTING_INT, &cuts->max_hits, 3, MAX_HITS},
        {"min_pt", TD_SETTING_FLOAT, &cuts->min_pt, 0, no_limit},
        {"max_eta", TD_SETTING_FLOAT, &max_eta, 0, 20},
        {"max_d0", TD_SETTING_FLOAT, &cuts->max_d0, 0, no_limit},
        {"max_z0", TD_SETTING_FLOAT, &cuts->max_z0, 0, no_limit},
        {"by_eta", TD_SETTING_ARRAY, &by_eta},
        {"strip_hit_worth", TD_SETTING_INT, &cuts->strip_hit_worth, 0, 2},
        {"particle", TD_SETTING_CHOICE, &particle, .choices = td_species_names},
        {"details", TD_SETTING_BOOL, &gives_details},
    };
    TD_TRY(td_settings_read_section("fit", section, fields, TD_COUNT(fields), error));
    if (cuts->max_hits < TD_MAX(cuts->min_hits, cuts->min_layers))
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "fit: 'max_hits' must not be below 'min_hits' or 'min_layers'");
    fitter->particle = (td_species)particle;
    fitter->detail_count = gives_details ? TD_TRACK_HOLES : 0;
    cuts->max_tau = td_tau_of(max_eta);
    for (size_t i = 0; i < json_array_size(by_eta); i++)
        if (read_eta_range(json_array_get(by_eta, i), cuts, error) != TD_OK)
            return td_error_context(error, "fit: by_eta: entry %zu", i);
    return TD_OK;
}

td_code td_fitter_declare(td_fitter *fitter, td_model *model, td_candidate_origin origin, json_t *vertices,
                          td_error *error)
{
    fitter->origin = origin;
    if (fitter->detail_count > 0 && (origin == TD_FOLLOWED_CANDIDATES || origin == TD_CANDIDATES_OF_PASSES))
        fitter->detail_count = TD_DETAIL_OUTPUTS;
    for (int i = 0; i < fitter->detail_count; i++)
        model->outputs[model->output_count++] = td_detail_outputs[i];
    if (origin == TD_GIVEN_CANDIDATES)
        model->outputs[model->output_count++] = td_source_output;
    if (origin == TD_CANDIDATES_OF_PASSES)
        model->outputs[model->output_count++] = td_pass_output;
    fitter->finds_vertices = vertices != NULL;
    return !vertices || td_vertices_load(&fitter->vertex_cuts, model, vertices, error) == TD_OK
               ? TD_OK
               : td_error_context(error, "vertices");
}
