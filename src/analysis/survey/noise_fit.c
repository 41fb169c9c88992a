#include "src/analysis/survey/noise_fit.h"

#include <math.h>

#include "common/array.h"
#include "src/analysis/linear.h"

/* Real scattering has long tails, and some hits are wrong, so a pull counts as at most LONGEST_PULL. The mean
 * square of a Gaussian's pulls is then CLIPPED_SQUARE. */
#define LONGEST_PULL 2.0
#define CLIPPED_SQUARE 0.9205

/* The unknowns are each layer's TD_LAYER_SOURCES, then each support's material, then the beam's width. */
static int unknown_of(const td_noise_fit *fit, td_noise_source source, int surface)
{
    const int layers = fit->detector->layer_count;
    if (source == TD_BEAM_WIDTH)
        return fit->size - 1;
    return surface < layers ? surface * TD_LAYER_SOURCES + (int)source
                            : layers * TD_LAYER_SOURCES + surface - layers;
}

td_code td_noise_fit_begin(td_noise_fit *fit, td_detector *detector, td_error *error)
{
    const int size = detector->layer_count * TD_LAYER_SOURCES + detector->support_count + 1;
    *fit = (td_noise_fit){detector, size, td_new_array((int64_t)size * size, sizeof *fit->information),
                          td_new_array(size, sizeof *fit->score)};
    return fit->information && fit->score ? TD_OK : td_fail_memory(error);
}

void td_noise_fit_release(td_noise_fit *fit)
{
    free(fit->information);
    free(fit->score);
}

static void add_information(td_noise_fit *fit, int a, int b, double value)
{
    fit->information[(ptrdiff_t)TD_MAX(a, b) * fit->size + TD_MIN(a, b)] += value;
}

static void count_pull(td_pull_counts *counts, double pull)
{
    const double place = (pull / TD_MAX_PULL + 1) * TD_PULL_BINS / 2;
    counts->total++;
    if (place >= 0 && place < TD_PULL_BINS)
        counts->bins[(int)place]++;
}

static void add_slant(td_slant_sums *sums, double slant, double leverage, double excess)
{
    const double weight = leverage * leverage / 2, x = log(slant);
    sums->weight += weight;
    sums->slant += weight * x;
    sums->slant2 += weight * x * x;
    sums->excess += weight * excess;
    sums->product += weight * excess * x;
}

void td_noise_fit_add(td_noise_fit *fit, const td_track_model *model, td_pull_counts (*pulls)[TD_DIRECTIONS])
{
    const double negligible = 1e-3; /* an effect with less leverage is not worth correlating with others */
    const td_noise *strong[TD_MAX_NOISES];
    int unknowns[TD_MAX_NOISES], count = 0;
    for (const td_noise *noise = model->noises; noise < model->noises + model->noise_count; noise++) {
        /* The share of the effect that the track's residuals show, from 0 to 1. */
        const double leverage = td_dot(noise->shifts, noise->shifts, model->count);
        if (noise->source == TD_GIVEN_ERROR || !(leverage > 0))
            continue;
        const double pull = td_dot(noise->shifts, model->residuals, model->count) / sqrt(leverage);
        const double excess = fmin(pull * pull, LONGEST_PULL * LONGEST_PULL) / CLIPPED_SQUARE - 1;
        const int own = unknown_of(fit, noise->source, noise->surface);
        const int volume = td_surface_at(fit->detector, noise->surface)->volume_id;
        if ((int)noise->source < TD_DIRECTIONS)
            count_pull(&pulls[volume][noise->source], pull);
        if (noise->source == TD_SCATTERING_KINK && noise->surface < fit->detector->layer_count)
            add_slant(&fit->slants[volume], noise->slant, leverage, excess);
        fit->measures_beam |= noise->source == TD_BEAM_WIDTH;
        fit->score[own] += leverage * excess / 2;
        add_information(fit, own, own, leverage * leverage / 2);
        if (leverage < negligible)
            continue;
        for (int i = 0; i < count; i++) {
            const double overlap = td_dot(noise->shifts, strong[i]->shifts, model->count);
            add_information(fit, own, unknowns[i], overlap * overlap / (own == unknowns[i] ? 1 : 2));
        }
        strong[count] = noise;
        unknowns[count++] = own;
    }
}

/* The number in a detector file that sets the size of an effect. */
typedef struct {
    float *value;
    double power; /* the effect's variance goes as this power of it */
    double least, most;
} noise_setting;

static noise_setting setting_of(td_detector_layer *layer, td_noise_source source)
{
    if (source == TD_SCATTERING_KINK) /* the power is above 1 by the logarithm in Highland's formula */
        return (noise_setting){layer->scattering > 0 ? &layer->scattering : &layer->material, 1.09, 1e-4,
                               0.5};
    return source == TD_DEPTH ? (noise_setting){&layer->depth_error, 2, 5e-4, 2}
                              : (noise_setting){&layer->resolution[source], 2, 1e-3, 100};
}

static double log_variance(noise_setting setting)
{
    return setting.power * log(fmax(*setting.value, setting.least));
}

/* A belief that the log of one variance is within `doubt` of another, which is `gap` above it. */
static void add_belief(td_noise_fit *fit, int unknown, double gap, double doubt)
{
    fit->score[unknown] += gap / (doubt * doubt);
    add_information(fit, unknown, unknown, 1 / (doubt * doubt));
}

/* Ties the layers of one volume to their mean, and that loosely to the usual value. */
static void tie_layers(td_noise_fit *fit, const td_detector_layer *usual, int first, int end,
                       td_noise_source source)
{
    /* Standard deviations of the log of a variance. Layers share their sensors more than their supports. */
    const double among_layers = source == TD_SCATTERING_KINK ? 0.5 : 0.3,
                 from_usual = source == TD_DEPTH             ? 4
                              : source == TD_SCATTERING_KINK ? 1
                                                             : 2;
    const double tie = 1 / (among_layers * among_layers), share = 1.0 / (end - first);
    const double anchor = share / (from_usual * from_usual);
    td_detector_layer *layers = fit->detector->layers, typical = usual[first];
    double mean = 0;
    for (int i = first; i < end; i++)
        mean += share * log_variance(setting_of(&layers[i], source));
    for (int i = first; i < end; i++) {
        const int own = unknown_of(fit, source, i);
        add_belief(fit, own, mean - log_variance(setting_of(&layers[i], source)), among_layers);
        fit->score[own] += anchor * (log_variance(setting_of(&typical, source)) - mean);
        for (int j = first; j <= i; j++)
            add_information(fit, own, unknown_of(fit, source, j), share * (anchor - tie));
    }
}

/* The step is exact for a variance that one effect explains, but may overshoot where several could. */
static void scale_setting(noise_setting setting, double change)
{
    const double factor = fmin(fmax(1 + change, 0.25), 8);
    *setting.value =
        (float)fmin(fmax(*setting.value * pow(factor, 1 / setting.power), setting.least), setting.most);
}

/* Material usually grows with a track's slant, but some simulations scatter alike at any angle. A volume
 * changes from one rule to the other when its kinks are surely nearer to that. */
static void choose_slant_rule(const td_slant_sums *sums, td_detector_layer *layers, int count)
{
    const double sigmas = 3;
    const double mean = sums->slant / sums->weight, spread = sums->slant2 - mean * sums->slant;
    const double slope = (sums->product - mean * sums->excess) / spread;
    const bool is_flat = layers->scattering > 0;
    if (!((is_flat ? slope : -slope) > 0.5 + sigmas / sqrt(spread)))
        return;
    for (td_detector_layer *layer = layers; layer < layers + count; layer++) {
        if (is_flat)
            layer->material = layer->scattering / (float)exp(mean);
        layer->scattering = is_flat ? 0 : fminf(layer->material * (float)exp(mean), 0.5F);
    }
}

void td_noise_fit_apply(td_noise_fit *fit, const td_detector_layer *usual)
{
    const double usual_support = 1e-3, usual_beam = 0.015, doubt = 3; /* radiation lengths; mm; in the log */
    td_detector *detector = fit->detector;
    const int surfaces = detector->layer_count + detector->support_count;
    const noise_setting beam = {&detector->beam_size[0], 2, 1e-3, 2};
    for (int first = 0; first < detector->layer_count; first = td_volume_end(detector, first))
        for (int source = 0; source < TD_LAYER_SOURCES; source++)
            tie_layers(fit, usual, first, td_volume_end(detector, first), source);
    for (int i = detector->layer_count; i < surfaces; i++)
        add_belief(fit, unknown_of(fit, TD_SCATTERING_KINK, i),
                   log(usual_support / td_surface_at(detector, i)->material), doubt);
    add_belief(fit, fit->size - 1, 2 * log(usual_beam) - log_variance(beam), doubt);
    if (!td_solve_symmetric(fit->information, fit->size, fit->score))
        return;
    for (int i = 0; i < surfaces; i++)
        for (int source = i < detector->layer_count ? 0 : TD_SCATTERING_KINK; source < TD_LAYER_SOURCES;
             source++)
            scale_setting(setting_of(td_surface_at(detector, i), source),
                          fit->score[unknown_of(fit, source, i)]);
    for (int first = 0; first < detector->layer_count; first = td_volume_end(detector, first))
        choose_slant_rule(&fit->slants[detector->layers[first].volume_id], detector->layers + first,
                          td_volume_end(detector, first) - first);
    if (!fit->measures_beam)
        return;
    scale_setting(beam, fit->score[fit->size - 1]);
    detector->beam_size[1] = detector->beam_size[0];
}
