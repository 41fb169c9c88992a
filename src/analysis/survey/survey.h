/* A survey measures a detector from a few of its events. docs/reference/measuring.md describes the
 * methods. */
#ifndef TD_SRC_ANALYSIS_SURVEY_SURVEY_H
#define TD_SRC_ANALYSIS_SURVEY_SURVEY_H

#include "src/analysis/survey/input.h"

/* Measures a detector. Fails if the hits are not those of barrels and discs about a beam along z. Call
 * td_survey_release afterwards, even on failure. */
td_code td_survey_detector(const td_survey_input *input, td_survey *survey, td_error *error);
void td_survey_release(td_survey *survey);

/* Returns a surveyed detector as a new JSON object in the format of a detector file, or NULL if memory runs
 * out. */
json_t *td_survey_describe(const td_detector *detector);

/* Half of the range that holds the central 68% of the pulls. It is 1 if the errors are right. */
double td_pull_width(const td_pull_counts *counts);

#endif
