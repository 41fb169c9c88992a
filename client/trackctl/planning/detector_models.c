#include "client/trackctl/planning/detector_models.h"

#include <math.h>
#include <string.h>

#include "client/trackctl/backend/backend.h"
#include "client/trackctl/base/tensor_list.h"
#include "client/trackctl/files/folder.h"
#include "client/trackctl/formats/json_file.h"
#include "client/trackctl/planning/pixel_model.h"
#include "client/trackctl/planning/planned_model.h"
#include "src/analysis/planning/pass_planner.h"
#include "src/analysis/scoring/track_score.h"
#include "src/io/files.h"

enum { ENOUGH_TARGETS = 5000 }; /* these fix an efficiency of 99% to about 0.15%, so no more events are run */

const char *const proposed_names[PROPOSED_MODELS] = {"seeds", "ftf_tracks", "all_tracks", "displaced_tracks",
                                                     "pixel_tracks"};

static const td_planned_kind planned_kinds[PLANNED_MODELS] = {TD_PLANNED_SEEDS, TD_PLANNED_TRACKS,
                                                              TD_PLANNED_PASSES, TD_PLANNED_PASSES};

typedef struct {
    char models[PATH_MAX];
    const td_detector *detector;
    const td_survey_input *input;
    bool has_truth;
} model_recipe;

/* Takes over the reference to `settings`, which are the kind's own. `plan` is NULL for a kind that has none.
 */
static td_code write_model(const model_recipe *recipe, const char *name, const char *kind, json_t *settings,
                           const td_plan *plan, td_error *error)
{
    char folder[PATH_MAX];
    json_t *model =
        json_pack("{si ss ss}", "format", TD_MODEL_FORMAT, "kind", kind, "detector", "../../detector.json");
    td_code code = json_object_update_new(model, settings) == 0
                       ? td_join_path(recipe->models, name, folder, error)
                       : td_fail_memory(error);
    if (code == TD_OK)
        code = make_folder(folder, error);
    if (code == TD_OK && plan)
        code = write_plan(folder, kind, json_object_get(model, "goal"), plan, error);
    if (code == TD_OK)
        code = write_json(folder, "model.json", json_incref(model), error);
    json_decref(model);
    return code;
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

/* Loads a model that has been written, and runs it on the events with truth. */
static td_code try_model(const model_recipe *recipe, const char *name, td_score *total, td_error *error)
{
    backend runner;
    td_code code =
        backend_open(&runner, &(backend_options){name, true, .models = recipe->models, "cpu"}, error);
    for (int i = 0; code == TD_OK && i < recipe->input->event_count && total->targets < ENOUGH_TARGETS; i++) {
        td_score score = {0};
        if (recipe->has_truth && recipe->input->events[i].labelled.particle_id)
            code = score_event(recipe, &runner, &recipe->input->events[i], &score, error);
        td_score_add(total, &score);
    }
    backend_close(&runner);
    return code == TD_OK ? TD_OK : td_error_context(error, "the proposed %s model", name);
}

/* The command's options are the goal of the first two models. Those with passes have their own. */
static td_code set_goals(json_t *options, const td_detector *detector, td_goal goals[PLANNED_MODELS],
                         td_error *error)
{
    const double length_margin = 1.1; /* one event gives the beam's length only to about a tenth */
    const double large_radius = 300;  /* mm, as in ATLAS's search */
    for (int i = 0; i < PLANNED_MODELS; i++) {
        TD_TRY(td_goal_read(i < ALL_MODEL ? options : NULL, planned_kinds[i], detector, &goals[i], error));
        goals[i].max_z0 = ceil(length_margin * goals[i].max_z0);
    }
    goals[DISPLACED_MODEL].max_radius = large_radius;
    return TD_OK;
}

static td_code make_plans(const td_detector *detector, const td_survey_input *input, bool has_truth,
                          proposal *result, td_error *error)
{
    td_labelled_event events[TD_MAX_TRIAL_EVENTS];
    td_plan_request request = {detector, .events = events, TD_MIN(input->event_count, TD_MAX_TRIAL_EVENTS),
                               !has_truth, .progress = show_steps};
    for (int i = 0; i < request.event_count; i++)
        events[i] = input->events[i].labelled;
    for (int i = 0; i < ALL_MODEL; i++) {
        request.kind = planned_kinds[i];
        request.goal = result->goals[i];
        TD_TRY(plan_with_progress(request, &result->plans[i], error));
    }
    request.kind = TD_PLANNED_PASSES;
    request.goal = result->goals[DISPLACED_MODEL];
    return td_plan_passes(&request, &result->plans[DISPLACED_MODEL], &result->plans[ALL_MODEL], error) ==
                   TD_OK
               ? TD_OK
               : td_error_context(error, "planning");
}

td_code propose_models(const char *folder, const td_detector *detector, const td_survey_input *input,
                       bool has_truth, json_t *goal, proposal *result, td_error *error)
{
    model_recipe recipe = {.detector = detector, input, has_truth};
    TD_TRY(td_join_path(folder, "models", recipe.models, error));
    TD_TRY(set_goals(goal, detector, result->goals, error));
    TD_TRY(make_plans(detector, input, has_truth, result, error));
    for (int i = 0; i < PLANNED_MODELS; i++) {
        /* Every part of the goal is written out, for a person to see and change. */
        TD_TRY(write_model(&recipe, proposed_names[i], td_planned_kinds[planned_kinds[i]],
                           json_pack("{so}", "goal", td_goal_describe(&result->goals[i], planned_kinds[i])),
                           &result->plans[i], error));
        if (i < ALL_MODEL) /* the others are slower, and their plans' figures say more */
            TD_TRY(try_model(&recipe, proposed_names[i], &result->scores[i], error));
    }
    const char *name = proposed_names[PIXEL_MODEL];
    TD_TRY(write_model(&recipe, name, name, pixel_track_settings(detector, &result->goals[FTF_MODEL]), NULL,
                       error));
    try_model(&recipe, name, &result->scores[PIXEL_MODEL], &result->pixel_fault);
    return TD_OK;
}

void release_proposal(proposal *result)
{
    for (int i = 0; i < PLANNED_MODELS; i++)
        json_decref(result->plans[i].settings);
}
