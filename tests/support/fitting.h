/* Runs the track fit alone, on given lists of hits. Any failure ends the program. */
#ifndef TD_TESTS_SUPPORT_FITTING_H
#define TD_TESTS_SUPPORT_FITTING_H

#include "src/analysis/scoring/resolutions.h"
#include "src/analysis/scoring/track_score.h"
#include "src/fit/fitter.h"

typedef struct {
    const td_labelled_event *event; /* its beam spot is sent too */
    const float *var_r, *var_z;     /* or NULL */
    int32_t count, *offsets, *rows; /* the candidates */
    td_event answer;                /* give it an error, and the fit must pass it over */
} fit_case;

/* No candidates. */
fit_case new_fit_case(const td_labelled_event *event);
void add_candidate(fit_case *own, const int32_t *rows, int32_t count);
/* A candidate for each hard primary, in the order of the particles: all of its hits. */
fit_case true_candidates(const td_labelled_event *event);
void free_fit_case(fit_case *own);

/* Fits the cases as one batch. `settings` is the JSON of a model's "fit". Resets the lane. */
void fit_batch(td_lane *lane, const td_detector *detector, const char *settings, fit_case *cases, int count);

typedef struct {
    int64_t count;
    const int32_t *offsets, *rows;
    const float (*params)[TD_PARAMETERS], (*cov)[TD_COVARIANCES], *chi2;
} fitted_tracks;

fitted_tracks tracks_of(const fit_case *own);
/* Over the targets in a range of |eta|. `match` may be NULL; its arrays are freed. */
td_resolutions resolutions_of(const fit_case *own, double min_eta, double max_eta, td_track_match *match);

#endif
