/* Model folders for a surveyed detector. */
#ifndef TD_CLIENT_TRACKCTL_COMMANDS_DETECTOR_MODELS_H
#define TD_CLIENT_TRACKCTL_COMMANDS_DETECTOR_MODELS_H

#include "src/analysis/planning/planner.h"
#include "src/analysis/scoring/score.h"
#include "src/analysis/survey/survey.h"

typedef struct {
    td_goal goal;
    td_plan plan;
    td_score seeds, tracks; /* what the models do on the events with truth */
} proposal;

/* Plans and writes FOLDER/models. FOLDER/detector.json must describe `detector`. `goal` is as in model.json.
 * The caller releases `result->plan.seeding`. */
td_code propose_models(const char *folder, const td_detector *detector, const td_survey_input *input,
                       json_t *goal, proposal *result, td_error *error);

#endif
