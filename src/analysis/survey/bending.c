/* Measures the field from how true tracks turn, and the material from how they scatter about that. */
#include <math.h>

#include "common/array.h"
#include "src/analysis/statistics.h"
#include "src/analysis/survey/stages.h"
#include "src/detector/helix.h"

/* The grid of the fitted field map in r and |z|, and the rounds that fit it. */
enum { R_NODES = 6, Z_NODES = 13, NODES = R_NODES * Z_NODES, ROUNDS = 100 };

/* The expected RMS of a bend's turn about the field's, from scattering in `path` radiation lengths and from
 * the hits' errors. */
static double turn_error(const td_detector *detector, const td_bend *bend, double path)
{
    const double scattered = td_highland(path) * bend->turn_per_highland;
    const double measured = detector->layers[bend->layer].resolution[0] * bend->turn_per_mm;
    return sqrt(scattered * scattered + measured * measured);
}

static double excess_turn(const td_detector *detector, const td_bend *bend)
{
    return bend->turn - bend->turn_per_tesla * td_detector_field(detector, bend->r, bend->z);
}

/* Scattering has long tails, so a residual's pull is taken to follow Student's t with these degrees of
 * freedom. */
static const double freedom = 4;

/* Minus the log of the likelihood of a pull, but for a constant. */
static double student_loss(double pull)
{
    return (freedom + 1) / 2 * log1p(pull * pull / freedom);
}

/* Improves the map by one round of reweighted least squares. Neighbouring nodes are tied together, which
 * fills in those that few tracks pass. `errors` has the turn_error of each bend. */
static void improve_map(const td_bends *bends, const double *errors, const td_detector *detector,
                        float *tesla)
{
    const double tie = 1 / (0.1 * 0.1); /* the weight of a tie, for neighbours that differ by about 0.1 T */
    const td_field_map *map = &detector->field_map;
    double pulls[NODES] = {0}, weights[NODES] = {0};
    for (int64_t i = 0; i < bends->count; i++) {
        const td_bend *bend = &bends->items[i];
        const double pull = excess_turn(detector, bend) / errors[i],
                     per_tesla = bend->turn_per_tesla / errors[i];
        float in_r, in_z;
        const int cell = td_field_axis_interval(map->z, fabsf(bend->z), &in_z) * R_NODES +
                         td_field_axis_interval(map->r, bend->r, &in_r);
        const double trust = per_tesla / (1 + pull * pull / freedom);
        for (int corner = 0; corner < 4; corner++) {
            const double share = (corner & 1 ? in_r : 1 - in_r) * (corner & 2 ? in_z : 1 - in_z) * trust;
            const int node = cell + (corner & 1) + (corner >> 1) * R_NODES;
            pulls[node] += share * pull;
            weights[node] += share * per_tesla;
        }
    }
    for (int node = 0; node < NODES; node++) {
        const int column = node % R_NODES;
        const int neighbours[] = {column > 0 ? node - 1 : node, column < R_NODES - 1 ? node + 1 : node,
                                  node >= R_NODES ? node - R_NODES : node,
                                  node + R_NODES < NODES ? node + R_NODES : node};
        for (int i = 0; i < 4; i++)
            pulls[node] += tie * (tesla[neighbours[i]] - tesla[node]);
        tesla[node] += (float)(pulls[node] / (weights[node] + 4 * tie));
    }
}

static double total_misfit(const td_bends *bends, const double *errors, const td_detector *detector)
{
    double sum = 0;
    for (int64_t i = 0; i < bends->count; i++)
        sum += student_loss(excess_turn(detector, &bends->items[i]) / errors[i]);
    return sum;
}

/* Fits one field for the whole detector, starting from the bends' median. It leaves each bend's turn_error in
 * `errors`. */
static void fit_even_field(const td_bends *bends, double *errors, td_detector *detector)
{
    for (int64_t i = 0; i < bends->count; i++)
        errors[i] = bends->items[i].turn / bends->items[i].turn_per_tesla;
    detector->field[0][1] = (float)td_find_spread(errors, bends->count).median;
    for (int64_t i = 0; i < bends->count; i++)
        errors[i] = turn_error(detector, &bends->items[i],
                               detector->layers[bends->items[i].layer].material * bends->items[i].slant);
    double weights = 0;
    for (int round = 0; round < ROUNDS / 10; round++) {
        double pulls = weights = 0;
        for (int64_t i = 0; i < bends->count; i++) {
            const double pull = excess_turn(detector, &bends->items[i]) / errors[i];
            const double per_tesla = bends->items[i].turn_per_tesla / errors[i];
            pulls += per_tesla * pull / (1 + pull * pull / freedom);
            weights += per_tesla * per_tesla / (1 + pull * pull / freedom);
        }
        detector->field[0][1] += (float)(pulls / weights);
    }
    /* A field within this many errors of zero, or below this many tesla, is taken to be off. */
    const double sigmas = 5, least_tesla = 0.005;
    if (fabsf(detector->field[0][1]) < fmax(sigmas / sqrt(weights), least_tesla))
        detector->field[0][1] = 0;
}

/* An axis from 0 to at least `end`, with its nodes a multiple of 10 mm apart. */
static td_field_axis axis_to(float end, int count)
{
    const float step = 10 * ceilf(fmaxf(end, 1) / (float)(10 * (count - 1)));
    return (td_field_axis){0, 1 / step, count};
}

td_code td_survey_field(const td_bends *bends, td_detector *detector, td_error *error)
{
    double *errors = td_new_array(bends->count, sizeof *errors);
    float *tesla = td_new_array(NODES, sizeof *tesla), r_end = 0, z_end = 0;
    if (!errors || !tesla) {
        free(errors);
        free(tesla);
        return td_fail_memory(error);
    }
    fit_even_field(bends, errors, detector);
    const double even_misfit = total_misfit(bends, errors, detector);
    for (int i = 0; i < detector->layer_count; i++) {
        r_end = fmaxf(r_end, detector->layers[i].r_max);
        z_end = fmaxf(z_end, fmaxf(detector->layers[i].z_max, -detector->layers[i].z_min));
    }
    for (int node = 0; node < NODES; node++)
        tesla[node] = detector->field[0][1];
    detector->field_map = (td_field_map){tesla, axis_to(r_end, R_NODES), axis_to(z_end, Z_NODES)};
    for (int round = 0; round < ROUNDS; round++)
        improve_map(bends, errors, detector, tesla);
    /* The map is kept only if it gains 1 in the log of the likelihood for each node. Chance alone gains half
     * of that. */
    if (total_misfit(bends, errors, detector) > even_misfit - NODES) {
        detector->field_map = (td_field_map){0};
        free(tesla);
    }
    free(errors);
    return TD_OK;
}

typedef struct {
    const td_bend *bend;
    double excess;
} scatter;

static double error_of(const td_detector *detector, const scatter *own, double thickness, bool is_flat)
{
    return turn_error(detector, own->bend, thickness * (is_flat ? 1 : own->bend->slant));
}

/* Finds, by bisection, the radiation lengths at which 68% of the scatters are within their errors, as for a
 * Gaussian. With `is_flat`, the material does not grow with a track's slant. It adds minus the log of their
 * likelihood to `*total`. */
static float fit_thickness(const td_detector *detector, const scatter *scatters, int64_t count, bool is_flat,
                           double *total)
{
    double low = 1e-3, high = 0.5; /* radiation lengths; ten steps narrow this range to 0.6% */
    for (int step = 0; step < 10; step++) {
        const double middle = sqrt(low * high);
        int64_t within = 0;
        for (int64_t i = 0; i < count; i++)
            within += fabs(scatters[i].excess) < error_of(detector, &scatters[i], middle, is_flat);
        *((double)within < 0.6827 * (double)count ? &low : &high) = middle;
    }
    for (int64_t i = 0; i < count; i++) {
        const double error = error_of(detector, &scatters[i], high, is_flat);
        *total += log(error) + student_loss(scatters[i].excess / error);
    }
    return (float)high;
}

td_code td_survey_material(const td_bends *bends, td_detector *detector, td_error *error)
{
    /* Material usually grows with the slant. It is taken not to only if that gains this much in the log of
     * the likelihood. */
    const double clear_gain = 10;
    scatter *scatters = td_new_array(bends->count, sizeof *scatters);
    if (!scatters)
        return td_fail_memory(error);
    for (int first = 0, end = 0; first < detector->layer_count; first = end) {
        end = td_volume_end(detector, first);
        int64_t count = 0;
        for (const td_bend *bend = bends->items; bend < bends->items + bends->count; bend++)
            if (bend->layer >= first && bend->layer < end)
                scatters[count++] = (scatter){bend, excess_turn(detector, bend)};
        if (count < TD_MIN_SAMPLES)
            continue;
        double slanted_misfit = 0, flat_misfit = 0;
        const float slanted = fit_thickness(detector, scatters, count, false, &slanted_misfit);
        const float flat = fit_thickness(detector, scatters, count, true, &flat_misfit);
        for (int i = first; i < end; i++) {
            detector->layers[i].material = slanted;
            detector->layers[i].scattering = flat_misfit < slanted_misfit - clear_gain ? flat : 0;
        }
    }
    free(scatters);
    return TD_OK;
}
