/* Finds the beam line from which the targets of a score must come. */
#ifndef TD_SRC_ANALYSIS_SCORING_TRUE_BEAM_H
#define TD_SRC_ANALYSIS_SCORING_TRUE_BEAM_H

#include "src/datasets/labelled.h"

/* Sets the event's beam spot to `given`. If that is NULL, it is the detector's, or the origin if that is NULL
 * too; unless the event's particles plainly start on another line. */
td_code td_settle_true_beam(const td_detector *detector, const float *given, td_labelled_event *event,
                            td_error *error);

#endif
