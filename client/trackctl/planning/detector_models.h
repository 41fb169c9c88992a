/* Plans, writes and tries out the models that `trackctl detector` proposes for a detector that it has
 * measured. */
#ifndef TD_CLIENT_TRACKCTL_PLANNING_DETECTOR_MODELS_H
#define TD_CLIENT_TRACKCTL_PLANNING_DETECTOR_MODELS_H

#include "src/analysis/planning/planner.h"
#include "src/analysis/scoring/score.h"
#include "src/analysis/survey/survey.h"

typedef struct {
    td_goal goal;
    td_plan plan;
    td_score seeds, tracks; /* the two models' scores on the events that have truth */
} proposal;

/* Writes a seeds and an ftf_tracks model in FOLDER/models. FOLDER/detector.json must already describe
 * `detector`. `goal` is as in model.json. The caller drops the reference to `result->plan.seeding`. */
td_code propose_models(const char *folder, const td_detector *detector, const td_survey_input *input,
                       json_t *goal, proposal *result, td_error *error);

#endif
