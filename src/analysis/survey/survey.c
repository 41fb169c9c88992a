#include "src/analysis/survey/survey.h"

#include <stdlib.h>

#include "src/analysis/survey/stages.h"

static td_code measure(const td_survey_input *input, td_survey *survey, td_bends *bends, td_error *error)
{
    TD_TRY(td_survey_layers(input, survey, error));
    TD_TRY(td_survey_tracks(input, survey, bends, error));
    TD_TRY(td_survey_sensors(input, bends, survey->detector, error));
    const bool has_bends = bends->count >= TD_MIN_SAMPLES;
    survey->is_field_assumed = !input->has_field && !has_bends;
    if (has_bends && !input->has_field)
        TD_TRY(td_survey_field(bends, survey->detector, error));
    if (has_bends)
        TD_TRY(td_survey_material(bends, survey->detector, error));
    return td_survey_paths(survey->detector, error);
}

td_code td_survey_detector(const td_survey_input *input, td_survey *survey, td_error *error)
{
    *survey = (td_survey){0};
    td_bends bends = {0};
    const td_code code = measure(input, survey, &bends, error);
    free(bends.items);
    return code;
}
