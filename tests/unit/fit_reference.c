#include "tests/unit/fit_reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/simulation/simulator.h"

enum {
    MAX_STOPS = 64,
    MAX_UNKNOWNS = TD_PARAMETERS + 2 * MAX_STOPS,
    MAX_RESIDUALS = 4 * MAX_STOPS,
    NO_HIT = -1
};

/* A cylinder or plane that the track crosses. */
typedef struct {
    const td_detector_layer *layer;
    double position;
    int32_t row;
    bool scatters;
} stop;

typedef struct {
    const td_detector *detector;
    const fit_case *own;
    stop stops[MAX_STOPS];
    int stop_count, unknown_count;
    double unknowns[MAX_UNKNOWNS]; /* the parameters, then each stop's two angles in standard deviations */
    double mean_square_q;
} problem;

static td_helix start_of(const problem *fit, const double *params)
{
    const float *beam = fit->own->event->beam_spot;
    return (td_helix){beam[0] - params[TD_D0] * sin(params[TD_PHI]),
                      beam[1] + params[TD_D0] * cos(params[TD_PHI]), params[TD_Z0], params[TD_PHI],
                      1 / tan(params[TD_THETA])};
}

/* Sets the helix's curvature too. The surface may be just behind it. */
static double path_to(const problem *fit, td_helix *helix, double q_over_p, const stop *next)
{
    double path = 0;
    for (int round = 0; round < 2 && isfinite(path); round++) {
        const float field = td_field_ahead(fit->detector, helix, path / 2);
        helix->curvature = td_helix_curvature(q_over_p * hypot(1, helix->tau), field);
        const td_helix before = td_helix_advance(*helix, -10);
        path = next->layer->is_barrel
                   ? td_helix_path_to_radius(&before, td_helix_offset_of(&before), next->position, true) - 10
                   : (next->position - helix->z) / helix->tau;
    }
    return path;
}

/* In short steps, each with a field of its own. */
static void travel(const problem *fit, td_helix *helix, double q_over_p, const stop *next)
{
    for (int steps_left = fit->detector->field_count != 1 ? 5 : 1; steps_left > 0; steps_left--) {
        const double path = path_to(fit, helix, q_over_p, next) / steps_left;
        const float field = td_field_ahead(fit->detector, helix, path / 2);
        helix->curvature = td_helix_curvature(q_over_p * hypot(1, helix->tau), field);
        *helix = td_helix_advance(*helix, path);
    }
}

static double thickness_crossed(const td_detector_layer *layer, const td_helix *helix)
{
    const double radial = cos(helix->phi - atan2(helix->y, helix->x));
    const double slant = fmin(hypot(1, helix->tau) / fabs(layer->is_barrel ? radial : helix->tau), 30);
    return layer->scattering > 0 ? layer->scattering : layer->material * slant;
}

static double scattering_angle(const problem *fit, double thickness)
{
    const double momentum = 1 / sqrt(fit->mean_square_q), speed = momentum / hypot(momentum, 0.13957);
    return 0.0136 / (speed * momentum) * sqrt(thickness) * (1 + 0.038 * log(thickness));
}

static double slowed(const problem *fit, double q_over_p, double thickness)
{
    const double momentum = 1 / fabs(q_over_p), mass = 0.13957;
    const double energy =
        hypot(momentum, mass) - fit->detector->ionisation * td_stopping_power(momentum, mass) * thickness;
    return copysign(1 / sqrt(energy * energy - mass * mass), q_over_p);
}

static void measure(const problem *fit, const stop *at, const td_helix *helix, double *residuals)
{
    const td_hit_columns *hits = &fit->own->event->hits;
    const td_detector_layer *layer = at->layer;
    const double x = hits->x[at->row], y = hits->y[at->row], r = hypot(x, y);
    const float *given = layer->is_barrel ? fit->own->var_z : fit->own->var_r;
    const double in_phi = r * remainder(atan2(y, x) - atan2(helix->y, helix->x), 2 * M_PI) - layer->phi_shift;
    const double other = layer->is_barrel ? hits->z[at->row] - helix->z : r - hypot(helix->x, helix->y);
    const double tilt = td_strip_tilt(layer, r, atan2(y, x));
    residuals[0] = (in_phi * cos(tilt) - other * sin(tilt)) / layer->resolution[0];
    residuals[1] = (other * cos(tilt) + in_phi * sin(tilt)) /
                   (given && given[at->row] > 0 ? sqrtf(given[at->row]) : layer->resolution[1]);
}

/* Four for each stop, in standard deviations. */
static void find_residuals(const problem *fit, const double *unknowns, double *residuals)
{
    td_helix helix = start_of(fit, unknowns);
    const double *angles = unknowns + TD_PARAMETERS;
    double q_over_p = unknowns[TD_Q_OVER_P];
    for (const stop *at = fit->stops; at < fit->stops + fit->stop_count; at++, angles += 2, residuals += 4) {
        travel(fit, &helix, q_over_p, at);
        residuals[0] = residuals[1] = 0;
        if (at->row != NO_HIT)
            measure(fit, at, &helix, residuals);
        residuals[2] = angles[0];
        residuals[3] = angles[1];
        if (!at->scatters)
            continue;
        const double thickness = thickness_crossed(at->layer, &helix),
                     angle = scattering_angle(fit, thickness);
        q_over_p = slowed(fit, q_over_p, thickness);
        helix.phi += angles[0] * angle * hypot(1, helix.tau);
        helix.tau = 1 / tan(atan2(1, helix.tau) + angles[1] * angle);
    }
}

static void add_stop(problem *fit, stop next)
{
    if (fit->stop_count == MAX_STOPS)
        abort();
    fit->stops[fit->stop_count++] = next;
}

/* Adds, in order, the supports and other layers that lie on the way to a hit. */
static void add_bare_stops(problem *fit, td_helix helix, const td_detector_layer *from, const stop *hit)
{
    const td_detector *detector = fit->detector;
    const double q_over_p = fit->unknowns[TD_Q_OVER_P], whole = path_to(fit, &helix, q_over_p, hit);
    double done = 0;
    for (;;) {
        double least = whole;
        stop nearest = {0};
        for (int i = 0; i < detector->layer_count + detector->support_count; i++) {
            const td_detector_layer *layer = i < detector->layer_count
                                                 ? &detector->layers[i]
                                                 : &detector->supports[i - detector->layer_count];
            const stop bare = {
                layer, (layer->is_barrel ? layer->r_min + layer->r_max : layer->z_min + layer->z_max) / 2,
                NO_HIT, true};
            const double path = path_to(fit, &helix, q_over_p, &bare);
            if (layer == from || layer == hit->layer || !(path > done && path < least))
                continue;
            const td_helix there = td_helix_advance(helix, path);
            const double r = hypot(there.x, there.y);
            if (layer->is_barrel ? there.z < layer->z_min || there.z > layer->z_max
                                 : r < layer->r_min || r > layer->r_max)
                continue;
            nearest = bare;
            least = path;
        }
        if (!nearest.layer)
            return;
        add_stop(fit, nearest);
        done = least;
    }
}

static void list_stops(problem *fit, const int32_t *rows, int count)
{
    const td_hit_columns *hits = &fit->own->event->hits;
    td_helix helix = start_of(fit, fit->unknowns);
    const td_detector_layer *from = NULL;
    for (const int32_t *row = rows; row < rows + count; row++) {
        const td_detector_layer *layer =
            &fit->detector
                 ->layers[td_detector_find_layer(fit->detector, hits->volume_id[*row], hits->layer_id[*row])];
        const stop hit = {layer,
                          layer->is_barrel ? hypot((double)hits->x[*row], hits->y[*row]) : hits->z[*row],
                          *row, true};
        if (layer == from)
            fit->stops[fit->stop_count - 1].scatters = false;
        add_bare_stops(fit, helix, from, &hit);
        add_stop(fit, hit);
        travel(fit, &helix, fit->unknowns[TD_Q_OVER_P], &hit);
        from = layer;
    }
    fit->unknown_count = TD_PARAMETERS + 2 * fit->stop_count;
}

/* In place, by Gauss and Jordan; the matrix is positive definite. */
static void invert(double matrix[][MAX_UNKNOWNS], int size)
{
    for (int pivot = 0; pivot < size; pivot++) {
        const double scale = 1 / matrix[pivot][pivot];
        matrix[pivot][pivot] = 1;
        for (int j = 0; j < size; j++)
            matrix[pivot][j] *= scale;
        for (int i = 0; i < size; i++) {
            if (i == pivot)
                continue;
            const double factor = matrix[i][pivot];
            matrix[i][pivot] = 0;
            for (int j = 0; j < size; j++)
                matrix[i][j] -= factor * matrix[pivot][j];
        }
    }
}

static double dot(const double *a, const double *b, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* One step of Gauss and Newton. The chi2 is that before the step. */
static reference_fit improve(problem *fit)
{
    static double slopes[MAX_UNKNOWNS][MAX_RESIDUALS], normal[MAX_UNKNOWNS][MAX_UNKNOWNS];
    static const double nudges[TD_PARAMETERS] = {1e-3, 1e-2, 1e-5, 1e-6, 1e-4};
    const int size = fit->unknown_count, count = 4 * fit->stop_count;
    double residuals[MAX_RESIDUALS], gradient[MAX_UNKNOWNS];
    find_residuals(fit, fit->unknowns, residuals);
    for (int i = 0; i < size; i++) {
        const double nudge = i < TD_PARAMETERS ? nudges[i] : 1e-2;
        double nudged[MAX_UNKNOWNS];
        memcpy(nudged, fit->unknowns, sizeof nudged);
        nudged[i] += nudge;
        find_residuals(fit, nudged, slopes[i]);
        for (int k = 0; k < count; k++)
            slopes[i][k] = (slopes[i][k] - residuals[k]) / nudge;
        gradient[i] = dot(slopes[i], residuals, count);
        for (int j = 0; j <= i; j++)
            normal[i][j] = normal[j][i] = dot(slopes[i], slopes[j], count);
    }
    invert(normal, size);
    for (int i = 0; i < size; i++)
        fit->unknowns[i] -= dot(normal[i], gradient, size);
    fit->mean_square_q = pow(fit->unknowns[TD_Q_OVER_P], 2) + fmin(normal[TD_Q_OVER_P][TD_Q_OVER_P], 1);

    reference_fit result = {.chi2 = dot(residuals, residuals, count)};
    memcpy(result.params, fit->unknowns, sizeof result.params);
    for (int i = 0; i < TD_PARAMETERS; i++)
        memcpy(result.cov[i], normal[i], sizeof result.cov[i]);
    return result;
}

reference_fit fit_by_least_squares(const td_detector *detector, const fit_case *own, const int32_t *rows,
                                   int count, const td_particle *particle)
{
    const double q_over_p = particle->charge / (particle->pt * cosh(particle->eta));
    problem fit = {
        detector, own,
        .unknowns = {0, particle->vertex[2], particle->phi, atan2(1, sinh(particle->eta)), q_over_p},
        .mean_square_q = q_over_p * q_over_p};
    list_stops(&fit, rows, count);
    for (int round = 0; round < 3; round++)
        improve(&fit);
    return improve(&fit);
}
