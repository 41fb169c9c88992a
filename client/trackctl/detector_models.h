/* Model folders for a surveyed detector. */
#ifndef TD_CLIENT_TRACKCTL_DETECTOR_MODELS_H
#define TD_CLIENT_TRACKCTL_DETECTOR_MODELS_H

#include "src/scoring/score.h"
#include "src/survey/survey.h"

/* What the models do on the events with truth. With no targets, the cuts are of a usual strictness. */
typedef struct {
    td_score seeds, tracks;
    bool is_reached; /* the efficiency that was asked for, with targets enough to show it */
} proposal;

/* Writes FOLDER/models, with the strictest cuts whose seeds have that efficiency. FOLDER/detector.json must
 * describe `detector`. */
td_code propose_models(const char *folder, const td_detector *detector, const td_survey_input *input,
                       double efficiency, proposal *result, td_error *error);

/* Writes FOLDER/NAME, laid out for people. Takes the reference; NULL stands for a lack of memory. */
td_code write_json(const char *folder, const char *name, json_t *value, td_error *error);

#endif
