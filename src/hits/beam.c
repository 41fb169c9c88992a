#include "src/hits/beam.h"

#include <math.h>
#include <string.h>

#include "src/core/settings.h"
#include "src/detector/detector.h"
#include "src/hits/beam_fit.h"

const td_tensor_spec td_beam_output = {"beam_spot_used", TD_FP32, 1, {3}};

td_code td_beam_load(td_model *model, json_t *settings, bool finds_by_default, td_error *error)
{
    model->is_finder = true;
    model->finds_beam = finds_by_default;
    return td_settings_take_numbers(settings, &(td_setting){"find_beam", TD_SETTING_BOOL, &model->finds_beam},
                                    1, error);
}

void td_beam_begin(const td_model *model, td_event *event)
{
    const td_tensor *given = td_model_input(model, event, "beam_spot");
    event->beam = (td_beam){.is_sought = model->finds_beam && !given};
    memcpy(event->beam.spot, given ? given->data : model->detector->beam_spot, sizeof event->beam.spot);
}

static bool is_precise(const td_sighting *track, float roughest)
{
    return track->variance > 0 && track->variance < roughest * roughest &&
           fabsf(track->cos) + fabsf(track->sin) > 0 &&
           isfinite(track->cos + track->sin + track->z0 + track->d0);
}

/* The greatest error of d0 to heed, in mm. Rough tracks blur the fit, but some detectors have no others. */
static float roughest_of(const td_sighting *tracks, int64_t count)
{
    enum { ENOUGH = 100 };
    const float usual = 0.25F, most = 1; /* mm */
    int64_t precise = 0, rough = 0;
    for (int64_t i = 0; i < count && precise < ENOUGH; i++) {
        precise += is_precise(&tracks[i], usual);
        rough += is_precise(&tracks[i], most);
    }
    return precise >= ENOUGH || 2 * precise >= rough ? usual : most;
}

/* A pseudo-random number for choosing among tracks, which does not depend on their order. Choosing the most
 * precise instead would favour fakes. */
static uint32_t lot_of(const td_sighting *track)
{
    uint32_t bits;
    memcpy(&bits, &track->d0, sizeof bits);
    return bits * 0x9E3779B1U; /* Knuth's multiplicative hash */
}

/* One track stands for each slice of phi. That bounds the work, and counts the several seeds of a track once.
 */
void td_beam_measure(td_event *event, const td_sighting *tracks, int64_t count)
{
    enum { QUARTER = 96, SLICES = 4 * QUARTER + 1 };
    const float roughest = roughest_of(tracks, count);
    const td_sighting *chosen[SLICES] = {NULL};
    for (int64_t i = 0; i < count; i++) {
        const td_sighting *track = &tracks[i];
        if (!is_precise(track, roughest))
            continue;
        const float rise =
            track->sin / (fabsf(track->cos) + fabsf(track->sin)); /* grows with phi, as sin does */
        const int slice = (int)(QUARTER * (track->cos < 0 ? 3 - rise : 1 + rise));
        if (!chosen[slice] || lot_of(track) < lot_of(chosen[slice]))
            chosen[slice] = track;
    }
    td_sighting sample[SLICES];
    int sampled = 0;
    for (int slice = 0; slice < SLICES; slice++)
        if (chosen[slice])
            sample[sampled++] = *chosen[slice];
    event->beam.fit = td_fit_beam(sample, sampled);
}

/* Whether the fit's line is worth another search. If so, `spot` is on it. */
static bool finds_better_line(const td_detector *detector, const td_beam *beam, float spot[3])
{
    /* A search favours tracks near its line, so the first step falls a little short, and a second may follow.
     */
    enum { MOST_MOVES = 2 };
    /* Rounding hides the last bits of a network's scores, which differ between devices. */
    const double steps_per_mm = 200;
    const double least_step = 0.03; /* mm: a smaller shift loses no tracks */
    /* One collision may lie this many of the beam's widths from its centre, and is no reason to move. */
    const double beam_sigmas = beam->moves == 0 ? 4 : 0;
    bool is_far = false;
    for (int axis = 0; axis < 2; axis++) {
        const double shift = beam->fit.shift[axis];
        is_far |= fabs(shift) > fmax(beam_sigmas * detector->beam_size[axis], least_step);
        spot[axis] =
            (float)(round((beam->spot[axis] + shift) * steps_per_mm) / steps_per_mm) + 0.0F; /* not -0 */
    }
    spot[2] = beam->spot[2];
    return (beam->moves == 0 ? beam->fit.is_elsewhere : beam->fit.has_better) && is_far &&
           beam->moves < MOST_MOVES && td_detector_surrounds(detector, spot);
}

/* A search finds some tracks about any line, so the new one must also have clearly more than the detector's
 * had. */
static bool is_borne_out(const td_beam *beam)
{
    const double least_gain = 4.5; /* tracks; empirical. With many, the count's own scatter is the bar */
    return beam->fit.is_confirmed &&
           beam->fit.support > beam->usual_support + fmax(least_gain, sqrt(beam->usual_support));
}

static void report_beam(td_event *event)
{
    float *used = td_event_add_output(event, &td_beam_output, 1);
    if (used)
        memcpy(used, event->beam.spot, sizeof event->beam.spot);
    else
        td_event_release(event);
}

bool td_beam_moves(const td_model *model, td_event *event)
{
    if (!model->is_finder)
        return false;
    const td_beam *beam = &event->beam;
    td_beam next = {.is_sought = true,
                    .moves = beam->moves + 1,
                    .usual_support = beam->moves == 0 ? beam->fit.support : beam->usual_support};
    if (!finds_better_line(model->detector, beam, next.spot)) {
        /* A move is only a trial, until the tracks found about the new line bear it out. */
        if (beam->moves == 0 || is_borne_out(beam)) {
            report_beam(event);
            return false;
        }
        next = (td_beam){0};
        memcpy(next.spot, model->detector->beam_spot, sizeof next.spot);
    }
    event->beam = next;
    td_event_release(event);
    return true;
}
