/* Finds the beam line from which the targets of a score must come. */
#ifndef TD_SRC_ANALYSIS_SCORING_TRUE_BEAM_H
#define TD_SRC_ANALYSIS_SCORING_TRUE_BEAM_H

#include "src/datasets/labelled.h"

/* Sets the event's beam spot to `given`. If that is NULL, it starts from the detector's beam spot, or from
 * the origin if `detector` is NULL too. It then moves to another line if most of the nearby particles plainly
 * start there. */
td_code td_settle_true_beam(const td_detector *detector, const float *given, td_labelled_event *event,
                            td_error *error);

#endif
