#include "src/analysis/explaining/explain.h"

#include <stdio.h>

#include "src/analysis/explaining/layer_changes.h"
#include "src/analysis/explaining/remedy.h"
#include "src/analysis/explaining/report.h"
#include "src/core/crowding.h"
#include "src/core/plan_file.h"
#include "src/io/files.h"

/* A remedy for one stage may undo that of another, so the stages are gone through up to this many times. */
enum { MOST_REMEDIES = 2 * TD_MAX_FINDER_STAGES };

typedef struct {
    const td_question *question;
    td_traced_particle particle;
    td_experiment experiment;
    td_finder_stage stages[TD_MAX_FINDER_STAGES];
    int stage_count;

    json_t *changes;          /* the remedies so far, to be merged into the model.json */
    json_t *written;          /* that file, with its plan and those changes */
    td_watched_answer answer; /* with those changes */
    json_t *report;
} inquiry;

td_code td_check_explainable(const td_model *model, td_error *error)
{
    td_finder_stage stages[TD_MAX_FINDER_STAGES];
    if (td_finder_stages(model->kind_name, NULL, stages) == 0)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "model '%s' is of kind %s, but only seeds, ftf_tracks, pixel_tracks and gnn_tracks "
                       "can be explained",
                       model->name, model->kind_name);
    return model->takes == TD_TAKES_HITS
               ? TD_OK
               : td_fail(
                     error, TD_INVALID_ARGUMENT,
                     "model '%s' takes cells, but truth is given for hits; explain a copy without 'cells'",
                     model->name);
}

static td_code read_in_folder(const char *folder, const char *name, json_t **object, td_error *error)
{
    char path[PATH_MAX];
    TD_TRY(td_join_path(folder, name, path, error));
    return td_file_read_json(path, object, error);
}

static td_code read_written_settings(inquiry *work, td_error *error)
{
    const char *folder = work->question->model->folder;
    TD_TRY(read_in_folder(folder, "model.json", &work->written, error));
    TD_TRY(td_crowding_take(work->written, work->experiment.is_crowded, &(int){0}, error));
    if (!json_object_get(work->written, "goal"))
        return TD_OK;
    json_t *plan = NULL;
    TD_TRY(read_in_folder(folder, TD_PLAN_FILE, &plan, error));
    const td_code code = td_plan_apply(plan, work->written, error);
    json_decref(plan);
    return code;
}

/* Takes over `value`. */
static td_code note(inquiry *work, const char *key, json_t *value, td_error *error)
{
    return json_object_set_new(work->report, key, value) == 0 ? TD_OK : td_fail_memory(error);
}

/* Makes `base` hold the next stage's cuts at their loosest, so that only this stage's can lose the
 * particle. */
static td_code open_next_stage(const inquiry *work, const td_finder_stage *stage, json_t *base,
                               td_error *error)
{
    td_change_list later = {0};
    td_code code = td_list_cuts(stage + 1, (td_model_settings){work->written, work->answer.numbers},
                                &work->particle, &later, error);
    for (int i = 0; i < later.count; i++)
        later.items[i].is_applied = true;
    if (code == TD_OK)
        code = td_write_changes(&later, base, error);
    td_change_list_release(&later);
    return code;
}

static td_code keep_remedy(inquiry *work, const td_finder_stage *stage, const td_change_list *changes,
                           td_error *error)
{
    json_t *losses = json_object_get(work->report, "losses");
    /* The changes to layers are last in their list, and the first that a particle meets. */
    for (int of_cuts = 0; of_cuts < 2; of_cuts++)
        for (const td_change *change = changes->items; change < changes->items + changes->count; change++)
            if (change->is_applied && (change->added == NULL) == of_cuts &&
                json_array_append_new(losses, td_report_loss(stage, change)) != 0)
                return td_fail_memory(error);
    TD_TRY(td_write_changes(changes, work->changes, error));
    json_t *copy = json_deep_copy(work->changes);
    const int failed = json_object_update_recursive(work->written, copy);
    json_decref(copy);
    return failed ? td_fail_memory(error) : TD_OK;
}

typedef enum { PASSED, REMEDIED, LOST } verdict;

static td_code search_stage(inquiry *work, const td_remedy_search *search, verdict *found, td_error *error)
{
    const td_finder_stage *stage = search->stage;
    const td_model_settings settings = {work->written, work->answer.numbers};
    bool passes = false;
    if (stage->is_alone) {
        TD_TRY(open_next_stage(work, stage, search->base, error));
        TD_TRY(td_try_changes(search, &passes, error));
    }
    *found = PASSED;
    if (passes)
        return TD_OK;
    if (work->question->show_stage)
        work->question->show_stage(stage->name);
    TD_TRY(td_list_cuts(stage, settings, &work->particle, search->changes, error));
    TD_TRY(
        td_list_layer_changes(stage, work->answer.model, settings, &work->particle, search->changes, error));
    TD_TRY(td_find_remedy(search, &passes, error));
    *found = passes ? REMEDIED : LOST;
    return passes ? keep_remedy(work, stage, search->changes, error) : TD_OK;
}

static td_code examine_stage(inquiry *work, const td_finder_stage *stage, verdict *found, td_error *error)
{
    td_change_list changes = {0};
    json_t *base = json_deep_copy(work->changes);
    const td_code code =
        base ? search_stage(work, &(td_remedy_search){&work->experiment, stage, base, &changes}, found, error)
             : td_fail_memory(error);
    td_change_list_release(&changes);
    json_decref(base);
    return code;
}

/* Remedies the first stage that loses the particle. If it has no remedy, a later loss may have one, since a
 * track can grow from a seed with a wrong hit. Sets `*stuck` to the first stage if none has, or else to NULL.
 */
static td_code remedy_next_loss(inquiry *work, const td_finder_stage **stuck, td_error *error)
{
    *stuck = NULL;
    bool arrives = true;
    for (const td_finder_stage *stage = work->stages; stage < work->stages + work->stage_count; stage++) {
        verdict found = work->answer.passed[stage->checkpoint] ? PASSED : LOST;
        if (found == LOST && arrives)
            TD_TRY(examine_stage(work, stage, &found, error));
        if (found == REMEDIED) {
            *stuck = NULL;
            return TD_OK;
        }
        *stuck = *stuck || found == PASSED ? *stuck : stage;
        arrives = found == PASSED;
    }
    return TD_OK;
}

/* Whether the particle has hits on enough layers: of those that a model's seeder uses, or of all if `model`
 * is NULL. */
static bool has_enough_layers(const td_traced_particle *particle, const td_model *model)
{
    const td_hit_columns *hits = &particle->event->hits;
    int layers = 0;
    for (int32_t i = 0; i < particle->hit_count && layers < TD_TARGET_LAYERS; i++) {
        const int32_t row = particle->rows[i];
        int32_t first = 0;
        while (!td_are_on_one_layer(particle->event, particle->rows[first], row))
            first++;
        layers +=
            first == i &&
            (!model ||
             model->layer_index[hits->volume_id[row] * model->detector->layer_limit + hits->layer_id[row]] >=
                 0);
    }
    return layers == TD_TARGET_LAYERS;
}

static td_code note_obstacle(inquiry *work, const char *stage, const char *reason, td_error *error)
{
    return note(work, "obstacle", json_pack("{ss ss}", "stage", stage, "reason", reason), error);
}

static td_code note_stuck(inquiry *work, const td_finder_stage *stage, td_error *error)
{
    if (stage->is_alone && !has_enough_layers(&work->particle, work->answer.model))
        return note_obstacle(work, "layers",
                             "it has hits on fewer than three of the layers that the model searches", error);
    char reason[200];
    if (stage > work->stages && stage[-1].checkpoint == TD_AT_GRAPH)
        snprintf(reason, sizeof reason, "%s; the weaker of its best two edges has a score of %.2g",
                 stage->failure, work->answer.path_score);
    else
        snprintf(reason, sizeof reason, "%s", stage->failure);
    return note_obstacle(work, stage->name, reason, error);
}

static td_code remedy_losses(inquiry *work, td_error *error)
{
    if (!has_enough_layers(&work->particle, NULL))
        return note_obstacle(work, "hits", "it has hits on fewer than three layers", error);
    for (int round = 0; !work->answer.passed[TD_AT_END]; round++) {
        if (round == MOST_REMEDIES)
            return note_obstacle(work, "all", "each change loses it at another stage", error);
        const td_finder_stage *stuck = NULL;
        TD_TRY(remedy_next_loss(work, &stuck, error));
        if (stuck)
            return note_stuck(work, stuck, error);
        td_error refusal;
        if (td_experiment_answer(&work->experiment, work->changes, &work->answer, &refusal) != TD_OK)
            return td_error_is_memory(&refusal) ? td_fail_memory(error)
                                                : note_obstacle(work, "limits", refusal.message, error);
    }
    return note(work, "after", td_report_score(work->question->event, &work->answer, false), error);
}

static td_code inquire(inquiry *work, uint64_t id, td_error *error)
{
    const td_labelled_event *event = work->question->event;
    TD_TRY(td_trace_particle(event, id, &work->particle, error));
    TD_TRY(td_experiment_open(&work->experiment, error));
    TD_TRY(read_written_settings(work, error));
    work->stage_count = td_finder_stages(work->question->model->kind_name, work->written, work->stages);
    TD_TRY(td_experiment_answer(&work->experiment, NULL, &work->answer, error));
    const float *used = work->experiment.beam;
    work->report = json_pack(
        "{so so sb sb s[ff] s[] sO so}", "particle", td_report_particle(event, work->particle.truth), "hits",
        td_report_hits(&work->particle, &work->answer), "found", work->answer.passed[TD_AT_END], "crowded",
        work->experiment.is_crowded, "beam_offset", used[0] - event->beam_spot[0],
        used[1] - event->beam_spot[1], "losses", "settings", work->changes, "before",
        td_report_score(event, &work->answer, false));
    if (!work->report)
        return td_fail_memory(error);
    return work->answer.passed[TD_AT_END] ? TD_OK : remedy_losses(work, error);
}

td_code td_explain_particle(const td_question *question, uint64_t id, json_t **report, td_error *error)
{
    inquiry work = {question, .changes = json_object()};
    work.experiment =
        (td_experiment){question->model->folder, question->inputs, question->input_count, &work.particle};
    const td_code code = inquire(&work, id, error);
    *report = code == TD_OK ? json_incref(work.report) : NULL;
    json_decref(work.report);
    json_decref(work.written);
    json_decref(work.changes);
    td_watched_answer_release(&work.answer);
    td_experiment_close(&work.experiment);
    free(work.particle.rows);
    return code;
}

td_code td_list_missed(const td_question *question, json_t **report, td_error *error)
{
    td_experiment experiment = {question->model->folder, question->inputs, question->input_count};
    td_watched_answer answer = {0};
    td_code code = td_experiment_open(&experiment, error);
    if (code == TD_OK)
        code = td_experiment_answer(&experiment, NULL, &answer, error);
    *report = code == TD_OK ? td_report_score(question->event, &answer, true) : NULL;
    td_watched_answer_release(&answer);
    td_experiment_close(&experiment);
    return code == TD_OK && !*report ? td_fail_memory(error) : code;
}
