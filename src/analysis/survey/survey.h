/* Measures a detector from a few of its events. docs/reference/detectors.md describes the methods. */
#ifndef TD_SRC_ANALYSIS_SURVEY_SURVEY_H
#define TD_SRC_ANALYSIS_SURVEY_SURVEY_H

#include "src/analysis/survey/input.h"

/* The caller frees `survey->detector`, even on failure. */
td_code td_survey_detector(const td_survey_input *input, td_survey *survey, td_error *error);
/* A detector file for a surveyed detector, or NULL if memory runs out. */
json_t *td_survey_describe(const td_detector *detector);
#endif
