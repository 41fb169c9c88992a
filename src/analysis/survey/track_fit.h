/* Fits a track's linear model, and leaves it in a form from which the detector's parameters can be fitted. */
#ifndef TD_SRC_ANALYSIS_SURVEY_TRACK_FIT_H
#define TD_SRC_ANALYSIS_SURVEY_TRACK_FIT_H

#include "src/analysis/survey/track_model.h"

/* Corrects the track's start, and sets its misfit. It then rewrites the model's residuals and effects in
 * coordinates where the noise is white, and takes out of each the part that the track's own parameters can
 * absorb. So the chi2 is the squared length of the residuals, an effect's squared length is the information
 * on it, and its dot product with the residuals is the evidence for it. Returns false if the fit fails. */
bool td_fit_track_model(td_survey_track *track, td_track_model *model);

#endif
