/* Finds tracks to measure with, where there is no truth. The search assumes larger errors and more material
 * than have been measured, so that it does not cut off the tails that the next measurement needs. */
#include <math.h>
#include <string.h>

#include "common/array.h"
#include "src/analysis/planning/cuts.h"
#include "src/analysis/planning/request.h"
#include "src/analysis/survey/stages.h"
#include "src/hits/beam_fit.h"

/* A search stops at the event that brings it to so many hits. The last goes on to as many as planning uses.
 */
enum { SEARCHED_HITS = 100000, MOST_EVENTS = 1000 };

/* The first search must cope with modules that nobody has aligned. */
static void assume_the_worst(td_detector *detector)
{
    const float errors[] = {0.05F, 0.08F}, depth_error = 0.03F, material = 0.03F, efficiency = 0.95F;
    const float beam_width = 0.1F; /* mm; it includes how far the beam moves between events */
    for (td_detector_layer *layer = detector->layers; layer < detector->layers + detector->layer_count;
         layer++) {
        for (int i = 0; i < TD_DIRECTIONS; i++)
            layer->resolution[i] = fmaxf(1.5F * layer->resolution[i], errors[i]);
        layer->depth_error = depth_error;
        layer->material = material;
        layer->efficiency = efficiency;
    }
    detector->beam_size[0] = detector->beam_size[1] = beam_width;
}

static void loosen(td_detector_layer *layers, int count)
{
    const float wider = 1.3F; /* than the measured errors and scattering angles */
    for (td_detector_layer *layer = layers; layer < layers + count; layer++) {
        layer->resolution[TD_ACROSS] *= wider;
        layer->resolution[TD_ALONG] *= wider;
        layer->depth_error *= wider;
        layer->material *= wider * wider;
        layer->scattering *= wider * wider;
    }
}

static bool is_crowded(const td_surveyor *surveyor)
{
    const int64_t crowd = 20000; /* hits in an event */
    int64_t hits = 0;
    const int events = TD_MIN(surveyor->input->event_count, TD_MAX_TRIAL_EVENTS);
    for (int i = 0; i < events; i++)
        hits += surveyor->input->events[i].labelled.hits.count;
    return hits > crowd * events;
}

/* Soft tracks show material best, but only a sparse event can be searched for them quickly and surely. */
static json_t *search_settings(const td_surveyor *surveyor, td_search_round round)
{
    const td_goal goal = {!is_crowded(surveyor)      ? 0.6
                          : round == TD_FIRST_SEARCH ? 1.4
                                                     : 0.9,
                          round == TD_FIRST_SEARCH ? TD_BEAM_REACH : 0.5, .max_z0 = 250, .max_eta = 4};
    td_dials dials = td_usual_dials(false);
    dials.notches[TD_TRIPLET_LIMIT] = dials.notches[TD_CONFIRMED_LIMIT] =
        dials.notches[TD_UNCONFIRMED_LIMIT] = 0;
    if (round == TD_FIRST_SEARCH)
        dials.notches[TD_D0_PENALTY] = 0;
    const double min_weight = is_crowded(surveyor) ? -7 : -12; /* lighter tracks are mostly fakes */
    return json_pack("{so so s{sf}}", "seeding", td_cuts_for(surveyor->detector, &goal, 0, &dials),
                     "following", td_following_for(surveyor->detector, &dials, min_weight), "fit", "min_pt",
                     0.9 * goal.min_pt);
}

/* The tracks of one event, as the fit gave them. */
typedef struct {
    int64_t count;
    const int32_t *offsets, *rows;
    const float *params, *cov;
} track_columns;

static td_survey_track track_of(const td_surveyor *surveyor, int event, const track_columns *found, int64_t i)
{
    const float *params = found->params + i * TD_PARAMETERS;
    td_survey_track track = {event,
                             TD_MIN(found->offsets[i + 1] - found->offsets[i], TD_SURVEY_HITS),
                             .origin = {surveyor->beams[event][0], surveyor->beams[event][1]},
                             {params[TD_Z0], params[TD_PHI], 1 / tanf(params[TD_THETA]),
                              params[TD_Q_OVER_P] / sinf(params[TD_THETA])},
                             .misfit = INFINITY};
    memcpy(track.rows, found->rows + found->offsets[i], sizeof *track.rows * (size_t)track.hit_count);
    return track;
}

/* Chance seldom makes a long track. So a track is trusted if it has SURE_LAYERS; or nearly all that it
 * crosses, where those are fewer. In a crowd, three are never enough. */
static int least_layers(const td_surveyor *surveyor, const td_survey_track *track)
{
    enum { SURE_LAYERS = 6 };
    td_line_crossing met[TD_MAX_LAYERS];
    const int crossed =
        td_detector_cross(surveyor->detector, track->start[TD_START_Z], track->start[TD_START_TAU], 0, met);
    return TD_MAX(TD_MIN(crossed - 1, SURE_LAYERS), TD_TARGET_LAYERS + is_crowded(surveyor));
}

/* Makes a track stand for a particle of its event, for the planner to find. */
static void label(td_labelled_event *event, const td_survey_track *track)
{
    const double *start = track->start, q_over_pt = start[TD_START_Q_OVER_PT];
    const uint64_t id = (uint64_t)event->particle_count + 1;
    event->particles[event->particle_count++] =
        (td_particle){1 / fmax(fabs(q_over_pt), 1e-3),
                      asinh(start[TD_START_TAU]),
                      start[TD_START_PHI],
                      q_over_pt < 0 ? -1 : 1,
                      {track->origin[0], track->origin[1], start[TD_START_Z]},
                      id};
    for (int i = 0; i < track->hit_count; i++)
        event->particle_id[track->rows[i]] = id;
}

static td_code start_labels(td_labelled_event *event, int64_t tracks, td_error *error)
{
    event->particle_id = td_new_array(event->hits.count, sizeof *event->particle_id);
    event->particles = td_new_array(tracks, sizeof *event->particles);
    event->has_partial_truth = true;
    return event->particle_id && event->particles ? TD_OK : td_fail_memory(error);
}

typedef struct {
    td_surveyor *surveyor;
    td_search_round round;
    td_finder finder;
    td_sighting sightings[TD_ENOUGH_TRACKS]; /* one for each of the surveyor's tracks */
} search;

static td_code keep_tracks(search *self, int number, const td_tensor *outputs, td_error *error)
{
    const double sigmas = 4, beam_error = 0.1; /* a track from the beam has a d0 within these; mm */
    td_surveyor *surveyor = self->surveyor;
    td_labelled_event *event = &surveyor->input->events[number].labelled;
    const track_columns found = {outputs[TD_TRACK_PARAMS].shape[0], outputs[TD_TRACK_OFFSETS].data,
                                 outputs[TD_TRACK_HITS].data, outputs[TD_TRACK_PARAMS].data,
                                 outputs[TD_TRACK_COV].data};
    const bool labels = self->round == TD_LAST_SEARCH && !event->particle_id;
    if (labels)
        TD_TRY(start_labels(event, found.count, error));
    for (int64_t i = 0; i < found.count; i++) {
        td_survey_track track = track_of(surveyor, number, &found, i);
        track.spare_layers = td_count_layers(surveyor, &track) - least_layers(surveyor, &track);
        const float *params = found.params + i * TD_PARAMETERS;
        const td_sighting seen = {cosf(params[TD_PHI]), sinf(params[TD_PHI]), params[TD_Z0], params[TD_D0],
                                  found.cov[i * TD_COVARIANCES + TD_VARIANCE_AT(TD_D0)]};
        if (track.spare_layers < 0 ||
            (self->round != TD_FIRST_SEARCH && fabsf(seen.d0) > sigmas * sqrtf(seen.variance) + beam_error))
            continue;
        if (labels)
            label(event, &track);
        if (surveyor->track_count == TD_ENOUGH_TRACKS)
            continue;
        self->sightings[surveyor->track_count] = seen;
        surveyor->tracks[surveyor->track_count++] = track;
    }
    return TD_OK;
}

static td_code search_events(search *self, td_error *error)
{
    td_surveyor *surveyor = self->surveyor;
    const int64_t enough = self->round == TD_LAST_SEARCH ? TD_ENOUGH_TRIAL_HITS : SEARCHED_HITS;
    int64_t hits = 0;
    surveyor->track_count = 0;
    for (int i = 0; i < TD_MIN(surveyor->input->event_count, MOST_EVENTS) && hits < enough; i++) {
        const td_hit_columns *columns = &surveyor->input->events[i].labelled.hits;
        const float beam[] = {surveyor->beams[i][0], surveyor->beams[i][1], 0};
        td_findings found;
        td_code code = td_finder_run(&self->finder, columns, beam, &found, error);
        if (code == TD_OK && found.event.error.code == TD_OK)
            code = keep_tracks(self, i, found.event.outputs, error);
        td_event_release(&found.event);
        TD_TRY(code);
        hits += columns->count;
    }
    return TD_OK;
}

static void set_beams(td_surveyor *surveyor)
{
    for (int i = 0; i < surveyor->input->event_count; i++)
        memcpy(surveyor->beams[i], surveyor->detector->beam_spot, sizeof *surveyor->beams);
}

static void find_beam(const search *self)
{
    td_surveyor *surveyor = self->surveyor;
    const td_beam_fit fit = td_fit_beam(self->sightings, surveyor->track_count);
    for (int i = 0; surveyor->track_count >= TD_MIN_SAMPLES && i < 2; i++)
        surveyor->detector->beam_spot[i] += (float)fit.shift[i];
    set_beams(surveyor);
}

td_code td_survey_found_tracks(td_surveyor *surveyor, const td_workbench *bench, td_search_round round,
                               td_error *error)
{
    if (round == TD_FIRST_SEARCH) {
        assume_the_worst(surveyor->detector);
        set_beams(surveyor);
    }
    td_detector loose = *surveyor->detector;
    td_detector_layer layers[TD_MAX_LAYERS];
    loose.layers = memcpy(layers, loose.layers, sizeof *layers * (size_t)loose.layer_count);
    loosen(layers, loose.layer_count);
    json_t *settings = search_settings(surveyor, round);
    search *self = td_new_array(1, sizeof *self);
    td_code code = settings && self ? td_finder_open(&self->finder, bench, &loose, settings, error)
                                    : td_fail_memory(error);
    if (code == TD_OK) {
        self->surveyor = surveyor;
        self->round = round;
        code = search_events(self, error);
    }
    if (code == TD_OK && round == TD_FIRST_SEARCH)
        find_beam(self);
    if (self)
        td_finder_close(&self->finder);
    free(self);
    json_decref(settings);
    return code;
}
