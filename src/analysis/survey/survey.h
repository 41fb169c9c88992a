/* A survey measures a detector from a few of its events. docs/reference/detectors.md describes the
 * methods. */
#ifndef TD_SRC_ANALYSIS_SURVEY_SURVEY_H
#define TD_SRC_ANALYSIS_SURVEY_SURVEY_H

#include "src/analysis/survey/input.h"

/* Measures a detector. Fails if the hits are not those of barrels and discs about a beam along z. The caller
 * frees `survey->detector` with td_detector_free, even on failure. */
td_code td_survey_detector(const td_survey_input *input, td_survey *survey, td_error *error);

/* Returns a surveyed detector as a new JSON object in the format of a detector file, or NULL if memory runs
 * out. */
json_t *td_survey_describe(const td_detector *detector);
#endif
