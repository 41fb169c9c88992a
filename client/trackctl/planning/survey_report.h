/* Tells the user what `trackctl detector` measured. */
#ifndef TD_CLIENT_TRACKCTL_PLANNING_SURVEY_REPORT_H
#define TD_CLIENT_TRACKCTL_PLANNING_SURVEY_REPORT_H

#include "src/analysis/survey/survey.h"

/* Prints the field, the beam, and a row for each volume. `folder` is where the detector file is. */
void print_survey(const char *folder, const td_survey *survey);

/* Draws each volume's pulls beside the Gaussian that they should follow. `path` ends in .svg or .png. */
td_code draw_residuals(const char *path, const td_survey *survey, td_error *error);

#endif
