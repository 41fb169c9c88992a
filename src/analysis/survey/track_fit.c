#include "src/analysis/survey/track_fit.h"

#include <math.h>
#include <string.h>

#include "src/analysis/linear.h"

enum { OWN = TD_START_PARAMETERS };

/* Fills `factor` with the Cholesky factor of the residuals' covariance. */
static bool factor_noise(const td_track_model *model, double *factor)
{
    const int size = model->count;
    memset(factor, 0, sizeof *factor * (size_t)size * (size_t)size);
    for (const td_noise *noise = model->noises; noise < model->noises + model->noise_count; noise++)
        for (int i = noise->first; i < noise->end; i++)
            for (int j = noise->first; j <= i; j++)
                factor[i * size + j] += noise->shifts[i] * noise->shifts[j];
    return td_cholesky(factor, size);
}

/* Turns the whitened `by_start` into orthonormal vectors, and fills `factor` with what turns them back. */
static bool orthonormalise(td_track_model *model, double factor[OWN * OWN])
{
    const double least_weight = 1e-4; /* holds a parameter that nothing measures, as q/pT in no field */
    for (int i = 0; i < OWN; i++)
        for (int j = 0; j <= i; j++)
            factor[i * OWN + j] =
                td_dot(model->by_start[i], model->by_start[j], model->count) + (i == j ? least_weight : 0);
    if (!td_cholesky(factor, OWN))
        return false;
    for (int row = 0; row < model->count; row++) {
        double entries[OWN];
        for (int i = 0; i < OWN; i++)
            entries[i] = model->by_start[i][row];
        td_solve_lower(factor, OWN, entries, 0);
        for (int i = 0; i < OWN; i++)
            model->by_start[i][row] = entries[i];
    }
    return true;
}

/* Whitens a vector that is zero before `first`, and removes its `parts` along the track's own parameters. */
static void reduce(const td_track_model *model, const double *noise, double *vector, int first,
                   double parts[OWN])
{
    td_solve_lower(noise, model->count, vector, first);
    for (int i = 0; i < OWN; i++)
        parts[i] = td_dot(model->by_start[i] + first, vector + first, model->count - first);
    for (int row = 0; row < model->count; row++)
        for (int i = 0; i < OWN; i++)
            vector[row] -= parts[i] * model->by_start[i][row];
}

bool td_fit_track_model(td_survey_track *track, td_track_model *model)
{
    double noise[TD_MAX_RESIDUALS * TD_MAX_RESIDUALS], own[OWN * OWN], parts[OWN];
    if (!factor_noise(model, noise))
        return false;
    for (int i = 0; i < OWN; i++)
        td_solve_lower(noise, model->count, model->by_start[i], 0);
    if (!orthonormalise(model, own))
        return false;
    for (td_noise *effect = model->noises; effect < model->noises + model->noise_count; effect++)
        reduce(model, noise, effect->shifts, effect->first, parts);
    for (int node = 0; node < TD_NODES; node++)
        if (model->feels[node])
            reduce(model, noise, model->by_node[node], 0, parts);
    reduce(model, noise, model->by_ionisation, 0, parts);
    reduce(model, noise, model->by_origin, 0, parts);
    reduce(model, noise, model->residuals, 0, parts);
    const double chi2 = td_dot(model->residuals, model->residuals, model->count);
    if (!isfinite(chi2))
        return false;
    track->misfit = chi2 / (model->count - OWN + track->knows_momentum);
    td_solve_upper(own, OWN, parts);
    for (int i = 0; i < OWN; i++)
        track->start[i] += parts[i];
    return true;
}
