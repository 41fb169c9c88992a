#include "client/trackctl/planning/detector_models.h"

#include <string.h>

#include "client/trackctl/backend/backend.h"
#include "client/trackctl/base/tensor_list.h"
#include "client/trackctl/files/folder.h"
#include "client/trackctl/formats/json_file.h"
#include "client/trackctl/planning/planned_model.h"
#include "src/analysis/scoring/track_score.h"
#include "src/io/files.h"

enum { ENOUGH_TARGETS = 5000 }; /* these fix an efficiency of 99% to about 0.15%, so no more events are run */

typedef struct {
    char models[PATH_MAX];
    const td_detector *detector;
    const td_survey_input *input;
    json_t *goal;
    const td_plan *plan;
} model_recipe;

static td_code write_model(const model_recipe *recipe, const char *kind, td_error *error)
{
    char folder[PATH_MAX];
    TD_TRY(td_join_path(recipe->models, kind, folder, error));
    TD_TRY(make_folder(folder, error));
    TD_TRY(write_plan(folder, kind, recipe->goal, recipe->plan, error));
    return write_json(folder, "model.json",
                      json_pack("{si ss ss sO}", "format", TD_MODEL_FORMAT, "kind", kind, "detector",
                                "../../detector.json", "goal", recipe->goal),
                      error);
}

static td_code score_outputs(const model_recipe *recipe, const td_labelled_event *event,
                             const tensor_list *outputs, td_score *score, td_error *error)
{
    const td_tensor *seeds = td_tensor_find(outputs->items, outputs->count, "seeds");
    if (seeds)
        return td_score_seeds(recipe->detector, event, seeds->data, seeds->shape[0], score, error);
    const td_tensor *offsets = td_tensor_find(outputs->items, outputs->count, "track_offsets");
    const td_track_list tracks = {offsets->shape[0] - 1, offsets->data,
                                  td_tensor_find(outputs->items, outputs->count, "track_hits")->data};
    td_track_match match;
    const td_code code = td_match_tracks(event, &tracks, &match, error);
    *score = match.score;
    td_track_match_free(&match);
    return code;
}

static td_code score_event(const model_recipe *recipe, backend *runner, const td_survey_event *event,
                           td_score *score, td_error *error)
{
    td_labelled_event labelled = event->labelled;
    memcpy(labelled.beam_spot, recipe->detector->beam_spot, sizeof labelled.beam_spot);
    tensor_list inputs = {.count = TD_HIT_TENSORS};
    td_hit_tensors(&labelled.hits, inputs.items);
    inputs.items[inputs.count++] = (td_tensor){"beam_spot", TD_FP32, 1, {3}, labelled.beam_spot};
    if (event->var_r)
        inputs.items[inputs.count++] = (td_tensor){"var_r", TD_FP32, 1, {labelled.hits.count}, event->var_r};
    if (event->var_z)
        inputs.items[inputs.count++] = (td_tensor){"var_z", TD_FP32, 1, {labelled.hits.count}, event->var_z};
    backend_answer answer;
    td_code code = backend_run(runner, &inputs, &answer, error);
    if (code == TD_OK)
        code = score_outputs(recipe, &labelled, &answer.outputs, score, error);
    backend_answer_release(&answer);
    return code;
}

/* Writes the model, and runs it on the events with truth. */
static td_code try_model(const model_recipe *recipe, const char *kind, td_score *total, td_error *error)
{
    *total = (td_score){0};
    TD_TRY(write_model(recipe, kind, error));
    backend runner;
    td_code code =
        backend_open(&runner, &(backend_options){kind, true, .models = recipe->models, "cpu"}, error);
    for (int i = 0; code == TD_OK && i < recipe->input->event_count && total->targets < ENOUGH_TARGETS; i++) {
        td_score score = {0};
        if (recipe->input->events[i].labelled.particle_id)
            code = score_event(recipe, &runner, &recipe->input->events[i], &score, error);
        td_score_add(total, &score);
    }
    backend_close(&runner);
    return code == TD_OK ? TD_OK : td_error_context(error, "the proposed %s model", kind);
}

td_code propose_models(const char *folder, const td_detector *detector, const td_survey_input *input,
                       json_t *goal, proposal *result, td_error *error)
{
    td_labelled_event events[TD_MAX_TRIAL_EVENTS];
    td_plan_request request = {detector, .events = events, TD_MIN(input->event_count, TD_MAX_TRIAL_EVENTS)};
    for (int i = 0; i < request.event_count; i++)
        events[i] = input->events[i].labelled;
    TD_TRY(td_goal_read(goal, detector, &request.goal, error));
    result->goal = request.goal;
    TD_TRY(plan_with_progress(request, &result->plan, error));

    /* Every part of the goal is written out, for a person to see and change. */
    model_recipe recipe = {.detector = detector, input, td_goal_describe(&request.goal), &result->plan};
    td_code code = td_join_path(folder, "models", recipe.models, error);
    if (code == TD_OK)
        code = try_model(&recipe, "seeds", &result->seeds, error);
    if (code == TD_OK)
        code = try_model(&recipe, "ftf_tracks", &result->tracks, error);
    json_decref(recipe.goal);
    return code;
}
