#include "src/analysis/survey/field_fit.h"

#include <math.h>
#include <string.h>

#include "common/array.h"
#include "src/analysis/linear.h"

/* An axis from 0 to at least `end`, with its nodes a multiple of 10 mm apart. */
static td_field_axis axis_to(float end, int count)
{
    const float step = 10 * ceilf(fmaxf(end, 1) / (float)(10 * (count - 1)));
    return (td_field_axis){0, 1 / step, count};
}

void td_field_fit_begin(td_field_fit *fit, const td_detector *detector)
{
    float r_end = 0, z_end = 0;
    for (int i = 0; i < detector->layer_count; i++) {
        r_end = fmaxf(r_end, detector->layers[i].r_max);
        z_end = fmaxf(z_end, fmaxf(detector->layers[i].z_max, -detector->layers[i].z_min));
    }
    memset(fit, 0, sizeof *fit);
    fit->grid = (td_field_map){NULL, axis_to(r_end, TD_R_NODES), axis_to(z_end, TD_Z_NODES)};
}

void td_field_fit_add(td_field_fit *fit, const td_track_model *model, double weight)
{
    fit->loss_information += weight * td_dot(model->by_ionisation, model->by_ionisation, model->count);
    fit->loss_score += weight * td_dot(model->by_ionisation, model->residuals, model->count);
    for (int i = 0; i < TD_NODES; i++) {
        if (!model->feels[i])
            continue;
        fit->score[i] += weight * td_dot(model->by_node[i], model->residuals, model->count);
        fit->shared[i] += weight * td_dot(model->by_node[i], model->by_ionisation, model->count);
        for (int j = 0; j <= i; j++)
            if (model->feels[j])
                fit->information[j][i] = fit->information[i][j] +=
                    weight * td_dot(model->by_node[i], model->by_node[j], model->count);
    }
}

/* Adds a belief that a sum of nodes, `step` apart from `first` and times `factors`, is 0 to within `doubt`.
 */
static void add_tie(double matrix[TD_NODES][TD_NODES], int first, int step, const double *factors, int count,
                    double doubt)
{
    for (int i = 0; i < count; i++)
        for (int j = 0; j < count; j++)
            matrix[first + i * step][first + j * step] += factors[i] * factors[j] / (doubt * doubt);
}

/* A solenoid's field is smooth, which fills in the nodes that few tracks pass. */
static void tie_nodes(double matrix[TD_NODES][TD_NODES])
{
    const double slope[] = {1, -1}, bend[] = {1, -2, 1};
    const double slope_doubt = 0.2, bend_doubt = 0.02; /* tesla */
    for (int node = 0; node < TD_NODES; node++) {
        const int rooms[] = {TD_R_NODES - node % TD_R_NODES, TD_Z_NODES - node / TD_R_NODES};
        for (int axis = 0; axis < 2; axis++) {
            if (rooms[axis] >= 2)
                add_tie(matrix, node, axis ? TD_R_NODES : 1, slope, 2, slope_doubt);
            if (rooms[axis] >= 3)
                add_tie(matrix, node, axis ? TD_R_NODES : 1, bend, 3, bend_doubt);
        }
    }
}

/* The tracks' chi2 in a field, but for a constant. */
static double chi2_of(const td_field_fit *fit, const double tesla[TD_NODES])
{
    double sum = 0;
    for (int i = 0; i < TD_NODES; i++)
        sum += tesla[i] * (td_dot(fit->information[i], tesla, TD_NODES) - 2 * fit->score[i]);
    return sum;
}

static double best_even_field(const td_field_fit *fit)
{
    /* A field within this many errors of zero, or below this many tesla, is taken to be off. */
    const double sigmas = 5, least = 0.005;
    double score = 0, information = 0;
    for (int i = 0; i < TD_NODES; i++) {
        score += fit->score[i];
        for (int j = 0; j < TD_NODES; j++)
            information += fit->information[i][j];
    }
    return fabs(score / information) > fmax(sigmas / sqrt(information), least) ? score / information : 0;
}

/* The RMS of a map's difference from an even field, where the tracks measure it. */
static double unevenness_of(const td_field_fit *fit, const double map[TD_NODES], double even)
{
    double squares = 0, weights = 0;
    for (int i = 0; i < TD_NODES; i++) {
        squares += fit->information[i][i] * (map[i] - even) * (map[i] - even);
        weights += fit->information[i][i];
    }
    return sqrt(squares / weights);
}

/* Takes the energy loss out of the system, so that any field is judged with the loss that suits it best. */
static void eliminate_loss(td_field_fit *fit, double ionisation)
{
    const double usual = 0.036,
                 doubt = 0.015; /* GeV in a radiation length: silicon's, and how far others differ */
    fit->loss_information += 1 / (doubt * doubt);
    fit->loss_score += (usual - ionisation) / (doubt * doubt);
    for (int i = 0; i < TD_NODES; i++) {
        fit->score[i] -= fit->shared[i] * fit->loss_score / fit->loss_information;
        for (int j = 0; j < TD_NODES; j++)
            fit->information[i][j] -= fit->shared[i] * fit->shared[j] / fit->loss_information;
    }
}

static void change_loss(const td_field_fit *fit, const double *before, const double *after, float *ionisation)
{
    const double most = 0.2; /* GeV in a radiation length; hydrogen's is 0.26 */
    const double score =
        fit->loss_score - td_dot(fit->shared, after, TD_NODES) + td_dot(fit->shared, before, TD_NODES);
    *ionisation = (float)fmin(fmax(*ionisation + score / fit->loss_information, 0), most);
}

td_code td_field_fit_apply(td_field_fit *fit, bool keeps_centre, td_detector *detector, td_error *error)
{
    /* A map must lower the chi2 by twice what chance would, and matter to a track's momentum. */
    const double least_gain = 2 * TD_NODES, least_unevenness = 0.01;
    const double centre = td_detector_field(detector, 0, 0), pin = keeps_centre ? 1e12 : 0;
    double now[TD_NODES], map[TD_NODES], even[TD_NODES], matrix[TD_NODES][TD_NODES];
    eliminate_loss(fit, detector->ionisation);
    for (int i = 0; i < TD_NODES; i++)
        now[i] = detector->field_map.tesla ? detector->field_map.tesla[i] : centre;
    for (int i = 0; i < TD_NODES; i++) /* from here on, the unknowns are the nodes' values */
        map[i] = fit->score[i] += td_dot(fit->information[i], now, TD_NODES);
    memcpy(matrix, fit->information, sizeof matrix);
    tie_nodes(matrix);
    matrix[0][0] += pin;
    map[0] += pin * centre;
    const double tesla = keeps_centre ? centre : best_even_field(fit);
    for (int i = 0; i < TD_NODES; i++)
        even[i] = tesla;
    const bool is_uneven =
        td_solve_symmetric(*matrix, TD_NODES, map) && chi2_of(fit, map) < chi2_of(fit, even) - least_gain &&
        unevenness_of(fit, map, tesla) > least_unevenness * fmax(fabs(tesla), TD_WEAK_FIELD);
    change_loss(fit, now, is_uneven ? map : even, &detector->ionisation);
    float *values = is_uneven ? td_new_array(TD_NODES, sizeof *values) : NULL;
    if (is_uneven && !values)
        return td_fail_memory(error);
    for (int i = 0; values && i < TD_NODES; i++)
        values[i] = (float)map[i];
    free((void *)detector->field_map.tesla);
    detector->field_map = (td_field_map){values, fit->grid.r, fit->grid.z};
    detector->field[0][1] = (float)tesla;
    return TD_OK;
}
