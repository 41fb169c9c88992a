/* Judges whether each volume has pixels or strips, and gives it the resolution that measuring starts from. */
#include <math.h>

#include "common/array.h"
#include "src/analysis/scoring/score.h"
#include "src/analysis/statistics.h"
#include "src/analysis/survey/stages.h"

typedef enum { PHI_RESIDUAL, LONG_RESIDUAL, GIVEN_ERROR } quantity;

/* One hit's residual from its true position, or its given error, in mm; or NAN if the event does not have it.
 * "Long" is along z in a barrel, and along r on a disc. */
static double quantity_of(quantity wanted, const td_survey_event *event, int64_t row, bool is_barrel)
{
    const td_labelled_event *own = &event->labelled;
    if (wanted == GIVEN_ERROR) {
        const float *variances = is_barrel ? event->var_z : event->var_r;
        return variances && variances[row] > 0 ? sqrtf(variances[row]) : NAN;
    }
    if (!own->true_hits || own->particle_id[row] == 0)
        return NAN;
    const float *truth = own->true_hits[row].position;
    const double x = own->hits.x[row], y = own->hits.y[row], r = hypot(x, y);
    if (wanted == PHI_RESIDUAL)
        return (y * truth[0] - x * truth[1]) / r;
    return is_barrel ? own->hits.z[row] - truth[2] : r - hypot((double)truth[0], truth[1]);
}

typedef struct {
    const td_survey_input *input;
    const td_detector *detector;
    double *values; /* room for every hit */
} sampler;

enum { ENOUGH_SAMPLES = 20000 }; /* once a volume has this many, later events are not read */

static td_spread spread_of(const sampler *own, quantity wanted, int volume_id)
{
    int64_t count = 0;
    for (int i = 0; i < own->input->event_count && count < ENOUGH_SAMPLES; i++) {
        const td_survey_event *event = &own->input->events[i];
        const td_hit_columns *hits = &event->labelled.hits;
        for (int64_t row = 0; row < hits->count; row++) {
            if (hits->volume_id[row] != volume_id)
                continue;
            const bool is_barrel = own->detector->layers[td_layer_of(own->detector, hits, row)].is_barrel;
            own->values[count] = quantity_of(wanted, event, row, is_barrel);
            count += isfinite(own->values[count]) != 0;
        }
    }
    return count < TD_MIN_SAMPLES ? (td_spread){0} : td_find_spread(own->values, count);
}

/* Whether a volume with these errors, in mm, has strips. One far from the beam needs only to be coarse along
 * z or r. One near it must also be far finer along phi, since pixels that are not aligned are coarse both
 * ways. */
static bool has_strips(double across, double along, bool is_far)
{
    const double coarsest_pixel = 0.1, longest_pixel = 8; /* mm; and as a multiple of its width */
    return along >= coarsest_pixel && (is_far || along > longest_pixel * across);
}

static bool is_far_out(const td_detector_layer *layers, int count)
{
    bool is_far = false;
    for (int i = 0; i < count; i++)
        is_far |= layers[i].r_max >= TD_WIDEST_PIXEL_VOLUME;
    return is_far;
}

static void measure_volume(const sampler *own, td_detector_layer *layers, int count)
{
    const double usual[][TD_DIRECTIONS] = {{0.03, 1}, {0.015, 0.015}}; /* mm: of strips, and of pixels */
    const double usual_depth_error = 0.002, max_error = 100; /* mm; the second is a detector file's limit */
    const int id = layers->volume_id;
    const td_spread across = spread_of(own, PHI_RESIDUAL, id), along = spread_of(own, LONG_RESIDUAL, id);
    const bool is_far = is_far_out(layers, count);
    double error = along.count ? along.width : spread_of(own, GIVEN_ERROR, id).median;
    bool is_pixel = error > 0
                        ? !has_strips(across.count ? across.width : usual[true][TD_ACROSS], error, is_far)
                        : !is_far;
    if (own->input->is_strip_volume)
        is_pixel = !own->input->is_strip_volume[id];
    if (error == 0)
        error = usual[is_pixel][TD_ALONG];
    const double phi_error = across.width > 0 ? across.width : usual[is_pixel][TD_ACROSS];
    /* A shift along phi is kept only if it is four standard errors from zero. */
    const bool is_shifted = fabs(across.median) * sqrt((double)across.count) > 4 * across.width;
    for (int i = 0; i < count; i++) {
        layers[i].is_pixel = is_pixel;
        layers[i].resolution[0] = (float)fmin(phi_error, max_error);
        layers[i].resolution[1] = (float)fmin(error, max_error);
        layers[i].depth_error = (float)usual_depth_error;
        layers[i].phi_shift = is_shifted ? (float)fmax(fmin(across.median, 1), -1) : 0;
    }
}

td_code td_survey_sensors(const td_survey_input *input, td_detector *detector, td_error *error)
{
    int64_t hits = 0;
    for (int i = 0; i < input->event_count; i++)
        hits += input->events[i].labelled.hits.count;
    const sampler own = {input, detector, td_new_array(hits + 1, sizeof(double))};
    if (!own.values)
        return td_fail_memory(error);
    for (int first = 0, end = 0; first < detector->layer_count; first = end) {
        end = td_volume_end(detector, first);
        measure_volume(&own, detector->layers + first, end - first);
    }
    free(own.values);
    return TD_OK;
}

void td_survey_strips(const td_survey_input *input, td_detector *detector)
{
    for (int first = 0, end = 0; !input->is_strip_volume && first < detector->layer_count; first = end) {
        end = td_volume_end(detector, first);
        td_detector_layer *layers = detector->layers + first;
        int votes = 0;
        for (int i = 0; i < end - first; i++)
            votes +=
                has_strips(layers[i].resolution[TD_ACROSS], layers[i].resolution[TD_ALONG], false) ? 1 : -1;
        for (int i = 0; votes > 0 && i < end - first; i++)
            layers[i].is_pixel = false;
    }
}
