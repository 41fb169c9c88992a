/* Scores tracks against an event's truth, and measures the resolution of their parameters. A track belongs to
 * a particle that made more than half of its hits. docs/reference/trackctl.md defines the figures. */
#ifndef TD_SRC_ANALYSIS_SCORING_TRACK_SCORE_H
#define TD_SRC_ANALYSIS_SCORING_TRACK_SCORE_H

#include "kernels/fit/args.h"
#include "src/analysis/scoring/score.h"
#include "src/analysis/statistics.h"

/* A view of the tracks to be scored. */
typedef struct {
    int64_t count;
    const int32_t *offsets; /* count + 1: track i has rows[offsets[i]] up to rows[offsets[i + 1]] */
    const int32_t *rows;    /* rows of the event; each hit that it lacks has a negative number of its own */
    const float *params;    /* [count][TD_PARAMETERS], or NULL */
    const float *errors;    /* the parameters' standard deviations, in the same shape; or NULL */
    const float *beam[2];   /* x and y of the line that d0 is measured from; NULL for the event's beam */
} td_track_list;

/* What a track turns out to be. One with fewer than three hits is too short to count at all. A particle's
 * first track is genuine, and its later ones are duplicates. */
typedef enum { TD_TRACK_TOO_SHORT, TD_TRACK_FAKE, TD_TRACK_DUPLICATE, TD_TRACK_GENUINE } td_verdict;

/* How well one particle was found. Its best track is the one that has its hits on the most layers. */
typedef struct {
    int layers;    /* the number of layers on which the particle has hits */
    int covered;   /* how many of those its best track covers */
    int32_t track; /* the best track, or -1 if none covers TD_TARGET_LAYERS */
} td_particle_match;

typedef struct {
    td_score score;
    double completeness;          /* covered over layers, averaged over the targets that were found */
    td_verdict *verdicts;         /* one for each track */
    td_particle_match *particles; /* one for each of the event's particles */
} td_track_match;

/* Matches tracks with the particles of an event that has truth. Call td_track_match_free afterwards, even on
 * failure. */
td_code td_match_tracks(const td_labelled_event *event, const td_track_list *tracks, td_track_match *match,
                        td_error *error);
void td_track_match_free(td_track_match *match);

/* How far the targets' best tracks are from the truth. A residual is a fitted parameter less the true one,
 * and a pull is a residual over the fit's error. */
typedef struct {
    td_spread residuals[TD_PARAMETERS], pulls[TD_PARAMETERS];
    td_spread relative_pt; /* the residual of 1 / pT, over 1 / pT */
} td_resolutions;

/* The residuals and pulls of many tracks, gathered over events. Start with it zeroed, and free `figures` at
 * the end. */
typedef struct {
    double *figures;
    int64_t count;
} td_residuals;

/* Adds the best tracks of the targets with |eta| from `eta_range[0]` up to `eta_range[1]`. It adds nothing if
 * the tracks have no parameters. */
td_code td_add_residuals(const td_labelled_event *event, const td_track_list *tracks,
                         const td_track_match *match, const double eta_range[2], td_residuals *residuals,
                         td_error *error);

/* Summarises the residuals. A figure that the tracks or the truth cannot give, such as a pull without errors,
 * has a count of 0. */
td_code td_find_resolutions(const td_residuals *residuals, td_resolutions *resolutions, td_error *error);

#endif
