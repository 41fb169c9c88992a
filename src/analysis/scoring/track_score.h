/* Scores tracks against truth. docs/reference/trackctl.md defines the figures. */
#ifndef TD_SRC_ANALYSIS_SCORING_TRACK_SCORE_H
#define TD_SRC_ANALYSIS_SCORING_TRACK_SCORE_H

#include "kernels/fit/args.h"
#include "src/analysis/scoring/score.h"
#include "src/analysis/statistics.h"

typedef struct {
    int64_t count;
    const int32_t *offsets; /* count + 1, into `rows` */
    const int32_t *rows;    /* each hit that the event lacks has a negative row of its own */
    const float *params;    /* [count][TD_PARAMETERS], or NULL */
    const float *errors;    /* their standard deviations, or NULL */
    const float *beam[2];   /* x and y of the line that they are measured from; NULL for the event's */
} td_track_list;

typedef enum { TD_TRACK_TOO_SHORT, TD_TRACK_FAKE, TD_TRACK_DUPLICATE, TD_TRACK_GENUINE } td_verdict;

typedef struct {
    int layers;    /* that it has hits on */
    int covered;   /* of those, by its best track */
    int32_t track; /* that track, or -1 if none covers enough layers */
} td_particle_match;

typedef struct {
    td_score score;
    double completeness;
    td_verdict *verdicts;         /* of each track */
    td_particle_match *particles; /* of each of the event's particles */
} td_track_match;

/* Call td_track_match_free afterwards, even on failure. */
td_code td_match_tracks(const td_labelled_event *event, const td_track_list *tracks, td_track_match *match,
                        td_error *error);
void td_track_match_free(td_track_match *match);

/* Fitted less true, over the best tracks of the targets. A pull is that over the fit's error. */
typedef struct {
    td_spread residuals[TD_PARAMETERS], pulls[TD_PARAMETERS];
    td_spread relative_pt; /* the residual of 1 / pT, over 1 / pT */
} td_resolutions;

/* How the best tracks miss their targets, over events. Start from zero, and free `figures`. */
typedef struct {
    double *figures;
    int64_t count;
} td_residuals;

/* Adds the targets with |eta| from `eta_range[0]` up to `eta_range[1]`. */
td_code td_add_residuals(const td_labelled_event *event, const td_track_list *tracks,
                         const td_track_match *match, const double eta_range[2], td_residuals *misses,
                         td_error *error);
/* What the tracks or the truth cannot give has a count of 0. */
td_code td_find_resolutions(const td_residuals *misses, td_resolutions *resolutions, td_error *error);

#endif
