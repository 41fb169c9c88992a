/* Fits the field and the energy loss to how tracks turn, by one step of least squares for each pass over
 * them. True momenta give its strength. Without them, a track's change of curvature gives only its shape. */
#ifndef TD_SRC_ANALYSIS_SURVEY_FIELD_FIT_H
#define TD_SRC_ANALYSIS_SURVEY_FIELD_FIT_H

#include "src/analysis/survey/track_model.h"

typedef struct {
    td_field_map grid;                                       /* only its axes */
    double information[TD_NODES][TD_NODES], score[TD_NODES]; /* on changes at the nodes, in tesla */
    /* Energy loss tightens a track as a stronger field would, so the two are fitted together. These are the
     * information on a change of `ionisation`, its score, and the information that it shares with each node.
     */
    double loss_information, loss_score, shared[TD_NODES];
} td_field_fit;

/* Starts a pass. */
void td_field_fit_begin(td_field_fit *fit, const td_detector *detector);

/* Adds a track that td_fit_track_model has fitted, with a weight of up to 1. */
void td_field_fit_add(td_field_fit *fit, const td_track_model *model, double weight);

/* Ends a pass, and changes the detector's field and `ionisation`. The field becomes a map only if that fits
 * clearly better than an even field. With `keeps_centre`, its value at the centre stays as it is. */
td_code td_field_fit_apply(td_field_fit *fit, bool keeps_centre, td_detector *detector, td_error *error);

#endif
