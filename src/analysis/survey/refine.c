/* Passes over the tracks, each of which fits them and then improves the detector. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "common/array.h"
#include "src/analysis/linear.h"
#include "src/analysis/statistics.h"
#include "src/analysis/survey/field_fit.h"
#include "src/analysis/survey/noise_fit.h"
#include "src/analysis/survey/stages.h"
#include "src/analysis/survey/track_fit.h"

/* The least-squares system for a shift of the beam in x and y. */
typedef struct {
    double information[2][2], score[2];
    int tracks;
} beam_fit;

typedef struct {
    td_surveyor *surveyor;
    td_track_model model;
    td_field_fit field;
    td_noise_fit noise;
    beam_fit *beams; /* by event */
    double misfits[TD_ENOUGH_TRACKS];
    double usual_misfit; /* the tracks' median, in the pass before */
} refinement;

static void add_to_beam(beam_fit *fit, const td_survey_track *track, const td_track_model *model,
                        double weight)
{
    const double left[] = {-sin(track->start[TD_START_PHI]), cos(track->start[TD_START_PHI])};
    const double information = weight * td_dot(model->by_origin, model->by_origin, model->count);
    const double score = weight * td_dot(model->by_origin, model->residuals, model->count);
    fit->tracks++;
    for (int i = 0; i < 2; i++) {
        fit->score[i] += score * left[i];
        for (int j = 0; j < 2; j++)
            fit->information[i][j] += information * left[i] * left[j];
    }
}

static void shift_beam(beam_fit fit, float beam[2])
{
    const double restraint = 100; /* per mm^2: holds the beam back where all tracks run one way */
    fit.information[0][0] += restraint;
    fit.information[1][1] += restraint;
    if (td_solve_symmetric(*fit.information, 2, fit.score))
        for (int i = 0; i < 2; i++)
            beam[i] += (float)fit.score[i];
}

/* A busy event has a beam of its own, and the detector's is their mean. The others share the detector's. */
static void move_beams(refinement *self)
{
    enum { BUSY = 15 }; /* tracks */
    td_surveyor *surveyor = self->surveyor;
    const int events = surveyor->input->event_count;
    float *common = surveyor->detector->beam_spot;
    beam_fit quiet = {0};
    double sums[2] = {0}, tracks = 0;
    for (int event = 0; event < events; event++) {
        const beam_fit *own = &self->beams[event];
        if (own->tracks >= BUSY)
            shift_beam(*own, surveyor->beams[event]);
        for (int i = 0; i < 2; i++)
            if (own->tracks >= BUSY)
                sums[i] += (double)own->tracks * surveyor->beams[event][i];
            else {
                quiet.score[i] += own->score[i];
                quiet.information[i][0] += own->information[i][0];
                quiet.information[i][1] += own->information[i][1];
            }
        quiet.tracks += own->tracks >= BUSY ? 0 : own->tracks;
        tracks += own->tracks;
    }
    shift_beam(quiet, common);
    for (int i = 0; tracks > 0 && i < 2; i++)
        common[i] = (float)((sums[i] + (double)quiet.tracks * common[i]) / tracks);
    for (int event = 0; event < events; event++)
        if (self->beams[event].tracks < BUSY)
            memcpy(surveyor->beams[event], common, sizeof *surveyor->beams);
}

static bool fit_track(refinement *self, td_survey_track *track)
{
    for (int i = 0; !track->knows_origin && i < 2; i++)
        track->origin[i] = self->surveyor->beams[track->event][i];
    track->misfit = INFINITY;
    return td_model_track(self->surveyor, track, &self->field.grid, &self->model) &&
           td_fit_track_model(track, &self->model);
}

static void note_misfits(refinement *self)
{
    const int count = self->surveyor->track_count;
    for (int i = 0; i < count; i++)
        self->misfits[i] = fmin(self->surveyor->tracks[i].misfit, FLT_MAX);
    self->usual_misfit = td_find_spread(self->misfits, count).median;
}

static td_code run_pass(refinement *self, const td_detector_layer *usual, td_error *error)
{
    /* A track that fits this many times worse than most is a fake, or has decayed or hit a nucleus. */
    const double outlier = 8;
    td_surveyor *surveyor = self->surveyor;
    td_survey *result = surveyor->result;
    td_field_fit_begin(&self->field, surveyor->detector);
    memset(self->beams, 0, sizeof *self->beams * (size_t)surveyor->input->event_count);
    memset(result->pulls, 0, sizeof *result->pulls * TD_VOLUMES);
    for (td_survey_track *track = surveyor->tracks; track < surveyor->tracks + surveyor->track_count;
         track++) {
        if (!fit_track(self, track))
            continue;
        const double excess = track->misfit / fmax(self->usual_misfit, 1), weight = fmin(2 / excess, 1);
        td_field_fit_add(&self->field, &self->model, weight / fmax(self->usual_misfit, 1));
        if (!track->knows_origin)
            add_to_beam(&self->beams[track->event], track, &self->model, weight * weight);
        if (excess < outlier)
            td_noise_fit_add(&self->noise, &self->model, result->pulls);
    }
    note_misfits(self);
    move_beams(self);
    td_noise_fit_apply(&self->noise, usual);
    const bool keeps_centre = surveyor->input->has_field || result->is_field_assumed;
    return td_field_fit_apply(&self->field, keeps_centre, surveyor->detector, error);
}

static td_code run_passes(refinement *self, const td_detector_layer *usual, int passes, td_error *error)
{
    td_surveyor *surveyor = self->surveyor;
    td_field_fit_begin(&self->field, surveyor->detector);
    for (int i = 0; i < surveyor->track_count; i++)
        if (isinf(surveyor->tracks[i].misfit)) /* it is new */
            fit_track(self, &surveyor->tracks[i]);
    note_misfits(self);
    for (int pass = 0; pass < passes; pass++) {
        td_code code = td_noise_fit_begin(&self->noise, surveyor->detector, error);
        if (code == TD_OK)
            code = run_pass(self, usual, error);
        td_noise_fit_release(&self->noise);
        TD_TRY(code);
    }
    return TD_OK;
}

td_code td_survey_refine(td_surveyor *surveyor, const td_detector_layer *usual, int passes, td_error *error)
{
    refinement *self = td_new_array(1, sizeof *self);
    beam_fit *beams = td_new_array(surveyor->input->event_count, sizeof *beams);
    if (self) {
        self->surveyor = surveyor;
        self->beams = beams;
    }
    const td_code code = self && beams ? run_passes(self, usual, passes, error) : td_fail_memory(error);
    free(beams);
    free(self);
    return code;
}
