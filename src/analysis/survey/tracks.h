/* The tracks that a survey measures with, whether they are true or found. */
#ifndef TD_SRC_ANALYSIS_SURVEY_TRACKS_H
#define TD_SRC_ANALYSIS_SURVEY_TRACKS_H

#include "src/analysis/survey/input.h"

/* A survey stops gathering at TD_ENOUGH_TRACKS, which fix a layer's errors to a few percent. It uses a
 * track's first TD_SURVEY_HITS hits. */
enum { TD_ENOUGH_TRACKS = 8000, TD_SURVEY_HITS = 24 };

/* A quantity that has fewer than TD_MIN_SAMPLES measurements keeps its default. */
enum { TD_VOLUMES = TD_MAX_VOLUME_ID + 1, TD_MIN_SAMPLES = 20 };

/* The parameters of a track where it starts. tau is cot(theta). */
enum { TD_START_Z, TD_START_PHI, TD_START_TAU, TD_START_Q_OVER_PT, TD_START_PARAMETERS };

typedef struct {
    int event, hit_count;
    int32_t rows[TD_SURVEY_HITS]; /* from the inside out */
    double origin[2];             /* x and y of its true vertex, or else of its event's beam */
    double start[TD_START_PARAMETERS];
    bool knows_origin, knows_momentum;
    double misfit; /* its chi2 for each degree of freedom when it was last fitted; infinite if that failed */
    int spare_layers; /* how many it could lose and still be listed */
} td_survey_track;

/* What the stages of a survey share. */
typedef struct {
    const td_survey_input *input;
    td_survey *result;
    td_detector *detector;   /* the result's */
    td_survey_track *tracks; /* room for TD_ENOUGH_TRACKS, in the order of their events */
    int track_count;
    float (*beams)[2]; /* by event: x and y of its own beam, which moves from one fill to the next */
} td_surveyor;

/* The index among the detector's layers of the layer that a hit is on. */
static inline int td_layer_of(const td_detector *detector, const td_hit_columns *hits, int64_t row)
{
    return td_detector_find_layer(detector, hits->volume_id[row], hits->layer_id[row]);
}

static inline const td_hit_columns *td_hits_of(const td_surveyor *surveyor, const td_survey_track *track)
{
    return &surveyor->input->events[track->event].labelled.hits;
}

/* The number of layers on which a track has hits. */
static inline int td_count_layers(const td_surveyor *surveyor, const td_survey_track *track)
{
    const td_hit_columns *hits = td_hits_of(surveyor, track);
    int count = 0;
    for (int i = 0; i < track->hit_count; i++)
        count += i == 0 || td_layer_of(surveyor->detector, hits, track->rows[i]) !=
                               td_layer_of(surveyor->detector, hits, track->rows[i - 1]);
    return count;
}

#endif
