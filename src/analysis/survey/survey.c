#include "src/analysis/survey/survey.h"

#include <string.h>

#include "common/array.h"
#include "src/analysis/survey/stages.h"

/* Without truth, tracks are found in ROUNDS rounds. Those of each are fitted PASSES times. True tracks start
 * further from their fit, and there is only one round of them. */
enum { ROUNDS = 4, PASSES = 3, TRUE_PASSES = 9, LAST_PASSES = 2 };

static void show_progress(const td_surveyor *surveyor, int done)
{
    if (surveyor->input->progress)
        surveyor->input->progress(done, ROUNDS + 2);
}

/* Loose searches find enough tracks to measure with. Each measurement makes the next search surer. */
static td_code search_and_measure(td_surveyor *surveyor, const td_workbench *bench,
                                  const td_detector_layer *usual, td_error *error)
{
    for (int round = 0; round < ROUNDS; round++) {
        show_progress(surveyor, 1 + round);
        TD_TRY(td_survey_found_tracks(surveyor, bench,
                                      round == 0           ? TD_FIRST_SEARCH
                                      : round < ROUNDS - 1 ? TD_LATER_SEARCH
                                                           : TD_LAST_SEARCH,
                                      error));
        if (surveyor->track_count < TD_MIN_SAMPLES)
            continue;
        TD_TRY(td_survey_refine(surveyor, usual, PASSES, error));
        TD_TRY(td_survey_coverage(surveyor, error));
    }
    return TD_OK;
}

static td_code measure_with_tracks(td_surveyor *surveyor, td_error *error)
{
    td_survey *result = surveyor->result;
    td_detector *detector = surveyor->detector;
    td_detector_layer usual[TD_MAX_LAYERS];
    memcpy(usual, detector->layers, sizeof *usual * (size_t)detector->layer_count);
    td_survey_add_supports(detector);
    TD_TRY(td_survey_true_tracks(surveyor, error));
    show_progress(surveyor, 1);
    if (result->has_truth)
        TD_TRY(td_survey_refine(surveyor, usual, TRUE_PASSES, error));
    else if (json_array_size(detector->middle_layers) > 0) {
        td_workbench bench = {0};
        td_code code = td_workbench_open(&bench, error);
        if (code == TD_OK)
            code = search_and_measure(surveyor, &bench, usual, error);
        td_workbench_close(&bench);
        TD_TRY(code);
    }
    show_progress(surveyor, ROUNDS + 1);
    td_survey_drop_supports(detector);
    if (surveyor->track_count < TD_MIN_SAMPLES)
        return TD_OK;
    result->tracks = surveyor->track_count;
    TD_TRY(td_survey_strip_rings(surveyor, error));
    TD_TRY(td_survey_refine(surveyor, usual, LAST_PASSES, error));
    TD_TRY(td_survey_beam_length(surveyor, error));
    return td_survey_coverage(surveyor, error);
}

static td_code measure(td_surveyor *surveyor, td_error *error)
{
    const td_survey_input *input = surveyor->input;
    show_progress(surveyor, 0);
    TD_TRY(td_survey_layers(input, surveyor->result, error));
    td_detector *detector = surveyor->detector = surveyor->result->detector;
    TD_TRY(td_survey_sensors(input, detector, error));
    TD_TRY(td_survey_paths(detector, error));
    TD_TRY(measure_with_tracks(surveyor, error));
    td_survey_strips(input, detector);
    TD_TRY(td_survey_crowding(input, detector, error));
    show_progress(surveyor, ROUNDS + 2);
    return td_survey_paths(detector, error);
}

td_code td_survey_detector(const td_survey_input *input, td_survey *survey, td_error *error)
{
    *survey = (td_survey){.is_field_assumed = !input->has_field,
                          .pulls = td_new_array(TD_VOLUMES, sizeof *survey->pulls)};
    td_surveyor surveyor = {input, survey, .tracks = td_new_array(TD_ENOUGH_TRACKS, sizeof *surveyor.tracks),
                            .beams = td_new_array(input->event_count, sizeof *surveyor.beams)};
    const td_code code = survey->pulls && surveyor.tracks && surveyor.beams ? measure(&surveyor, error)
                                                                            : td_fail_memory(error);
    free(surveyor.tracks);
    free(surveyor.beams);
    return code;
}

void td_survey_release(td_survey *survey)
{
    td_detector_free(survey->detector);
    free(survey->pulls);
}

/* Pulls are taken to be symmetric about 0, so the range grows from the middle bins outwards. */
double td_pull_width(const td_pull_counts *counts)
{
    enum { HALF = TD_PULL_BINS / 2 };
    double left = 0.6827 * (double)counts->total;
    for (int i = 0; i < HALF && left > 0; i++) {
        const double here = (double)(counts->bins[HALF + i] + counts->bins[HALF - 1 - i]);
        if (here >= left)
            return (i + left / here) * TD_MAX_PULL / HALF;
        left -= here;
    }
    return counts->total > 0 ? TD_MAX_PULL : 0;
}
