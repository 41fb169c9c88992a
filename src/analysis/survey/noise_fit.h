/* Fits the size of every random effect in a detector: each layer's errors and material, the supports'
 * material and the beam's width. It is restricted maximum likelihood, by one step of Fisher scoring for each
 * pass over the tracks. */
#ifndef TD_SRC_ANALYSIS_SURVEY_NOISE_FIT_H
#define TD_SRC_ANALYSIS_SURVEY_NOISE_FIT_H

#include "src/analysis/survey/track_model.h"
#include "src/analysis/survey/tracks.h"

/* Sums for a straight-line fit of how a volume's kinks exceed their expected size, against the log of their
 * slant. Each is weighted by what the kink can show. */
typedef struct {
    double weight, slant, slant2, excess, product;
} td_slant_sums;

/* The unknowns are relative changes of variance. */
typedef struct {
    td_detector *detector;
    int size;
    double *information, *score; /* [size][size], of which the lower triangle is used; and [size] */
    td_slant_sums slants[TD_VOLUMES];
    bool measures_beam; /* some track started at the beam, and not at its true vertex */
} td_noise_fit;

/* Starts a pass. Call td_noise_fit_release afterwards, even on failure. */
td_code td_noise_fit_begin(td_noise_fit *fit, td_detector *detector, td_error *error);
void td_noise_fit_release(td_noise_fit *fit);

/* Adds a track that td_fit_track_model has fitted, and counts its hits' pulls by volume_id. */
void td_noise_fit_add(td_noise_fit *fit, const td_track_model *model, td_pull_counts (*pulls)[TD_DIRECTIONS]);

/* Ends a pass, and changes the detector. A layer with few tracks stays near the others of its volume, and a
 * volume with few near its layers in `usual`. */
void td_noise_fit_apply(td_noise_fit *fit, const td_detector_layer *usual);

#endif
