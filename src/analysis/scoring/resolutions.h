/* Measures how far the parameters of fitted tracks are from the truth. */
#ifndef TD_SRC_ANALYSIS_SCORING_RESOLUTIONS_H
#define TD_SRC_ANALYSIS_SCORING_RESOLUTIONS_H

#include "src/analysis/scoring/track_score.h"
#include "src/analysis/statistics.h"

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
