/* Plans, writes and tries out the models that `trackctl detector` proposes for a detector that it has
 * measured. */
#ifndef TD_CLIENT_TRACKCTL_PLANNING_DETECTOR_MODELS_H
#define TD_CLIENT_TRACKCTL_PLANNING_DETECTOR_MODELS_H

#include "src/analysis/planning/planner.h"
#include "src/analysis/scoring/score.h"
#include "src/analysis/survey/survey.h"

enum {
    SEEDS_MODEL,
    FTF_MODEL,
    ALL_MODEL,
    DISPLACED_MODEL,
    PLANNED_MODELS,
    PIXEL_MODEL = PLANNED_MODELS,
    PROPOSED_MODELS
};

extern const char *const proposed_names[PROPOSED_MODELS];

typedef struct {
    td_goal goals[PLANNED_MODELS];
    td_plan plans[PLANNED_MODELS];
    td_score scores[PROPOSED_MODELS]; /* on the events that have truth */
    td_error pixel_fault;             /* set if the pixel_tracks model does not suit this detector */
} proposal;

/* Writes the models in FOLDER/models. FOLDER/detector.json must already describe `detector`. `goal` is as in
 * model.json. `has_truth` says that the events' particles are true ones, on which to score the models. Call
 * release_proposal on the zeroed `result` afterwards, even on failure. */
td_code propose_models(const char *folder, const td_detector *detector, const td_survey_input *input,
                       bool has_truth, json_t *goal, proposal *result, td_error *error);
void release_proposal(proposal *result);

#endif
