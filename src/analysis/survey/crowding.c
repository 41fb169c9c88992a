/* Sets the collisions and noise of the measured detector, so that its simulated events are as crowded as the
 * real ones, and have as many stiff tracks. */
#include <math.h>

#include "src/analysis/survey/stages.h"
#include "src/simulation/simulate.h"

static const double stiff_pt = 1; /* GeV: every search for tracks reaches down to this */

/* The mean numbers in an event. */
typedef struct {
    double hits[TD_MAX_LAYERS], stiff_tracks;
} crowd;

static void add_hits(crowd *sum, const td_detector *detector, const td_hit_columns *hits, double weight)
{
    for (int64_t row = 0; row < hits->count; row++)
        sum->hits[td_layer_of(detector, hits, row)] += weight;
}

static double count_stiff(const td_labelled_event *event, const float beam[3])
{
    td_labelled_event own = *event;
    double count = 0;
    for (int i = 0; i < 2; i++)
        own.beam_spot[i] = beam[i];
    for (const td_particle *particle = own.particles; particle < own.particles + own.particle_count;
         particle++)
        count += particle->pt > stiff_pt && td_is_primary(&own, particle);
    return count;
}

static crowd real_crowd(const td_survey_input *input, const td_detector *detector)
{
    crowd sum = {0};
    int labelled = 0;
    for (int i = 0; i < input->event_count; i++) {
        const td_labelled_event *event = &input->events[i].labelled;
        add_hits(&sum, detector, &event->hits, 1.0 / input->event_count);
        labelled += event->particle_id != NULL;
        sum.stiff_tracks += count_stiff(event, detector->beam_spot);
    }
    sum.stiff_tracks /= TD_MAX(labelled, 1);
    return sum;
}

/* What one collision gives, on average. */
static td_code simulate_crowd(const td_detector *detector, crowd *one, td_error *error)
{
    enum { COLLISIONS = 100 };
    const td_simulation simulation = {.effects = TD_ALL_EFFECTS & ~TD_NOISE};
    td_labelled_event event;
    TD_TRY(td_simulate_event(detector, &simulation, COLLISIONS, &event, error));
    *one = (crowd){.stiff_tracks = count_stiff(&event, detector->beam_spot) / COLLISIONS};
    add_hits(one, detector, &event.hits, 1.0 / COLLISIONS);
    td_labelled_event_free(&event);
    return TD_OK;
}

/* The pile-up at which the simulated hits fill the layer nearest to the beam. Those are nearly all from
 * collisions, and set how many fakes there are. */
static double filling_pileup(const td_detector *detector, const crowd *real, const crowd *one)
{
    const int nearest = td_innermost_layer(detector);
    return real->hits[nearest] / fmax(one->hits[nearest], 1e-2);
}

/* The number of particles above a pT, but for a constant factor. */
static double spectrum_above(const td_collision_settings *collisions, double scale, double pt)
{
    const double power = collisions->pt_exponent - 1;
    return pow(1 + pt / scale, -power) * (scale + power * pt);
}

static double stiff_share(const td_collision_settings *collisions, double scale)
{
    return spectrum_above(collisions, scale, stiff_pt) /
           spectrum_above(collisions, scale, collisions->min_pt);
}

/* Gives collisions `factor` times as many particles, and softens them so that as many are stiff as before. */
static void add_soft_particles(td_collision_settings *collisions, double factor)
{
    const double wanted = stiff_share(collisions, collisions->pt_scale) / factor;
    double low = 0.05, high = 5; /* GeV */
    for (int step = 0; step < 12; step++)
        *(stiff_share(collisions, sqrt(low * high)) < wanted ? &low : &high) = sqrt(low * high);
    collisions->particles *= (float)factor;
    collisions->pt_scale = (float)high;
}

td_code td_survey_crowding(const td_survey_input *input, td_detector *detector, td_error *error)
{
    const double most_factor = 4, most_noise = 1e5; /* the second is the most that a detector file may give */
    td_collision_settings *collisions = &detector->collisions;
    const crowd real = real_crowd(input, detector);
    crowd one;
    TD_TRY(simulate_crowd(detector, &one, error));
    const double filling = filling_pileup(detector, &real, &one);
    const double pileup =
        fmin(fmax(real.stiff_tracks / fmax(one.stiff_tracks, 1), filling / most_factor), filling);
    collisions->pileup = (int)fmin(fmax(round(pileup), 1), TD_MAX_PILEUP);
    add_soft_particles(collisions, fmin(fmax(filling / collisions->pileup, 1), most_factor));
    TD_TRY(simulate_crowd(detector, &one, error));
    for (int i = 0; i < detector->layer_count; i++)
        detector->layers[i].noise =
            (float)fmin(fmax(real.hits[i] - collisions->pileup * one.hits[i], 0), most_noise);
    return TD_OK;
}
