#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/trackctl/base/progress.h"
#include "client/trackctl/base/terminal.h"
#include "client/trackctl/commands/commands.h"
#include "client/trackctl/files/folder.h"
#include "client/trackctl/files/output.h"
#include "client/trackctl/formats/json_file.h"
#include "client/trackctl/planning/planned_model.h"
#include "common/buffer.h"
#include "common/command_line.h"
#include "src/analysis/statistics.h"
#include "src/analysis/survey/survey.h"
#include "src/core/crowding.h"
#include "src/core/model.h"
#include "src/core/settings.h"
#include "src/datasets/read.h"
#include "src/datasets/truth.h"
#include "src/detector/file.h"
#include "src/intake/features.h"
#include "src/io/files.h"

#define UNPLANNED_FILE "model.unplanned.json"

typedef struct {
    const char *folder;
    char **files;
    int file_count;
    json_t *goal_changes;

    json_t *model;
    bool was_unplanned; /* it had no goal */
    int kind;
    td_detector *detector;
    json_t *seeding; /* model.json's settings for the seeder */
    td_labelled_event events[TD_MAX_TRIAL_EVENTS];
    td_plan_request request;
    td_plan plan;
} plan_work;

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    (void)text;
    plan_work *work = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = work->goal_changes;
    else if (key == ARGP_KEY_NO_ARGS)
        td_usage_error(state, "name a model's folder");
    else if (key == ARGP_KEY_ARGS) {
        work->folder = state->argv[state->next];
        work->files = state->argv + state->next + 1;
        work->file_count = state->argc - state->next - 1;
    } else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static bool is_one_of(const char *key, const char *const *keys)
{
    while (*keys && strcmp(key, *keys) != 0)
        keys++;
    return *keys != NULL;
}

static const char *const model_keys[] = {"format",
                                         "kind",
                                         "detector",
                                         "max_hits",
                                         "cells",
                                         "goal",
                                         TD_FEATURE_NAMES_KEY,
                                         TD_INTEGER_OUTPUTS_KEY,
                                         TD_OPTIONAL_INPUTS_KEY,
                                         NULL};

/* The part of model.json that has the seeder's settings, or NULL. */
static json_t *seeding_of(const plan_work *work)
{
    return work->kind == TD_PLANNED_SEEDS ? work->model : json_object_get(work->model, "seeding");
}

/* Removes the hand-written cuts that a plan replaces. It keeps what no plan decides: the layers in use, the
 * limits on work, and the cuts on clusters. */
static void drop_typed_cuts(json_t *seeding)
{
    static const char *const kept[] = {"layers", "max_work", "max_work_per_hit", "doublets", NULL};
    json_t *doublets = json_object_get(seeding, "doublets"), *value = NULL;
    const char *key = NULL;
    void *next = NULL;
    json_object_foreach_safe (doublets, next, key, value)
        if (!strstr(key, "cluster"))
            json_object_del(doublets, key);
    json_object_foreach_safe (seeding, next, key, value)
        if ((!is_one_of(key, kept) && !is_one_of(key, model_keys)) ||
            (value == doublets && !json_object_size(value)))
            json_object_del(seeding, key);
}

/* Returns the goal that hand-written cuts aim at. A part of it that they do not cover is left out. */
static json_t *goal_of_cuts(json_t *seeding)
{
    const double pt_share = 0.88; /* typed cuts are near 0.88 GeV in order to keep tracks above 1 GeV */
    const double most_d0 = 10;    /* mm; a wider cut is taken to mean no cut, and not a goal */
    json_t *triplets = json_object_get(seeding, "triplets");
    json_t *pt = json_object_get(triplets, "min_pt"), *d0 = json_object_get(triplets, "max_d0");
    return json_pack("{so* so* sO* sO*}", "min_pt",
                     pt ? json_real(fmax(td_significant(json_number_value(pt) / pt_share, 2), 0.1)) : NULL,
                     "max_d0", d0 ? json_real(fmin(json_number_value(d0), most_d0)) : NULL, "max_z0",
                     json_object_get(seeding, "max_z0"), "max_eta", json_object_get(seeding, "max_eta"));
}

static td_code check_model(const char *folder, td_error *error)
{
    td_model *model = NULL;
    const td_code code = td_model_load(folder, ".", &model, error);
    td_model_free(model);
    return code;
}

/* A model with no goal gets one in place of its cuts. */
static td_code set_goal(plan_work *work, td_error *error)
{
    json_t *seeding = seeding_of(work), *goal = NULL;
    work->was_unplanned = !json_object_get(work->model, "goal");
    if (work->was_unplanned) {
        TD_TRY(check_model(work->folder, error)); /* or a mistyped key would be dropped with the cuts */
        if (json_object_set_new(work->model, "goal", goal_of_cuts(seeding)) != 0)
            return td_fail_memory(error);
        /* A plan's limits move with the crowding by themselves. */
        TD_TRY(td_crowding_take(work->model, false, &(int){0}, error));
        drop_typed_cuts(seeding);
        json_object_del(work->model, "passes");
        if (json_is_object(seeding) && json_object_size(seeding) == 0)
            json_object_del(work->model, "seeding");
    }
    TD_TRY(td_setting_read(json_object_get(work->model, "goal"),
                           &(td_setting){"goal", TD_SETTING_OBJECT, &goal}, error));
    if (json_object_update(goal, work->goal_changes) != 0)
        return td_fail_memory(error);
    TD_TRY(td_goal_read(goal, work->kind, work->detector, &work->request.goal, error));
    return !work->was_unplanned || json_object_set_new(work->model, "goal",
                                                       td_goal_describe(&work->request.goal, work->kind)) == 0
               ? TD_OK
               : td_fail_memory(error);
}

/* Finds the typed settings that the plan must be made around. */
static td_code describe_overrides(plan_work *work, json_t *usual, td_error *error)
{
    json_t *seeding = work->kind == TD_PLANNED_SEEDS ? usual : json_object_get(usual, "seeding");
    work->seeding = seeding ? json_incref(seeding) : json_object();
    if (!json_is_object(work->seeding))
        return td_fail(error, TD_INVALID_ARGUMENT, "'seeding' must be an object");
    for (const char *const *key = model_keys; work->kind == TD_PLANNED_SEEDS && *key; key++)
        json_object_del(work->seeding, *key);
    json_t *follower = work->kind == TD_PLANNED_SEEDS ? NULL : usual;
    work->request.kind = work->kind;
    work->request.overrides =
        json_pack("{sO sO* sO*}", "seeding", work->seeding, "following",
                  json_object_get(follower, "following"), "fit", json_object_get(follower, "fit"));
    return work->request.overrides ? TD_OK : td_fail_memory(error);
}

static td_code describe_model(plan_work *work, td_error *error)
{
    const char *detector = NULL;
    char installed[PATH_MAX], path[PATH_MAX];
    const td_setting fields[] = {
        {"format", TD_SETTING_INT, &(int){0}, TD_MODEL_FORMAT, TD_MODEL_FORMAT},
        {"kind", TD_SETTING_CHOICE, &work->kind, .choices = td_planned_kinds},
        {"detector", TD_SETTING_STRING, &detector},
    };
    for (size_t i = 0; i < TD_COUNT(fields); i++)
        TD_TRY(td_setting_read(json_object_get(work->model, fields[i].key), &fields[i], error));
    TD_TRY(td_join_path(work->folder, td_detector_path(detector, installed), path, error));
    TD_TRY(td_detector_load(path, &work->detector, error));
    work->request.detector = work->detector;
    TD_TRY(set_goal(work, error));

    json_t *usual = json_deep_copy(work->model); /* the plan is for events that are not crowded */
    td_code code = usual ? td_crowding_take(usual, false, &(int){0}, error) : td_fail_memory(error);
    if (code == TD_OK)
        code = describe_overrides(work, usual, error);
    json_decref(usual);
    return code;
}

static td_code read_event(void *context, td_event_file *file, td_error *error)
{
    plan_work *work = context;
    if (work->request.event_count == TD_MAX_TRIAL_EVENTS)
        return TD_OK;
    td_labelled_event *event = &work->events[work->request.event_count++];
    TD_TRY(td_read_current_hits(file, event, NULL, error));
    TD_TRY(td_read_current_truth(file, event, error));
    return td_detector_check_hits(work->detector, &event->hits, error) == TD_OK
               ? TD_OK
               : td_error_context(error, "%s", file->path);
}

static td_code read_events(plan_work *work, td_error *error)
{
    work->request.events = work->events;
    for (int i = 0; i < work->file_count; i++)
        TD_TRY(td_visit_events(work->files[i], read_event, work, error));
    return TD_OK;
}

static td_code copy_file(const char *from, const char *to, td_error *error)
{
    char *bytes = NULL;
    size_t size = 0;
    TD_TRY(td_file_read(from, &bytes, &size, error));
    const td_code code = output_save(to, &(td_buffer){(uint8_t *)bytes, size}, error);
    free(bytes);
    return code;
}

static td_code replan(plan_work *work, td_error *error)
{
    char path[PATH_MAX], unplanned[PATH_MAX];
    TD_TRY(td_join_path(work->folder, "model.json", path, error));
    TD_TRY(td_join_path(work->folder, UNPLANNED_FILE, unplanned, error));
    TD_TRY(td_file_read_json(path, &work->model, error));
    if (describe_model(work, error) != TD_OK)
        return td_error_context(error, "%s", path);
    if (work->was_unplanned && access(unplanned, F_OK) == 0)
        return td_fail(error, TD_FAILED_PRECONDITION, "%s is there already, and will not be overwritten",
                       unplanned);
    if (access(work->folder, W_OK) != 0)
        return td_fail(error, TD_FAILED_PRECONDITION, "cannot write in %s; plan a copy of it", work->folder);
    TD_TRY(claim_folder(work->folder, NULL, error));
    TD_TRY(read_events(work, error));
    TD_TRY(plan_with_progress(work->request, &work->plan, error));

    if (work->was_unplanned)
        TD_TRY(copy_file(path, unplanned, error));
    TD_TRY(write_plan(work->folder, td_planned_kinds[work->kind], json_object_get(work->model, "goal"),
                      &work->plan, error));
    if (work->was_unplanned || json_object_size(work->goal_changes) > 0)
        TD_TRY(write_json(work->folder, "model.json", json_incref(work->model), error));
    return check_model(work->folder, error); /* for any fault in the parts that planning does not read */
}

static void summarise(const plan_work *work)
{
    print_plan(&work->request.goal, &work->plan);
    if (work->was_unplanned)
        puts("model.json now has a goal in place of its cuts; what it said is in " UNPLANNED_FILE);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (work->seeding, key, value)
        printf("model.json's '%s' overrides the plan\n", escaped(key).text);
}

int plan_command(int argc, char **argv)
{
    static const char help[] =
        "Works out the layers and cuts of a seeds, ftf_tracks or all_tracks model from its goal, and writes "
        "them to "
        "FOLDER/plan.json.\vEach FILE is an event, best with its truth beside it; with none, events are "
        "simulated. "
        "The options change the goal in model.json. A model with no goal gets one in place of its cuts, and "
        "its "
        "file is kept as " UNPLANNED_FILE ".";
    const struct argp_child children[] = {{&goal_options}, {0}};
    plan_work work = {.goal_changes = json_object()};
    td_error error;
    const struct argp parser = {NULL, parse_option, "FOLDER [FILE...]", help, children};
    td_code code = td_command_line_parse(&parser, argc, argv, 0, &work) == 0 ? replan(&work, &error)
                                                                             : td_fail_memory(&error);
    if (code == TD_OK)
        summarise(&work);
    if (code == TD_OK && !work.plan.is_reached)
        code = td_fail(&error, TD_FAILED_PRECONDITION, GOAL_MISSED);
    for (int i = 0; i < work.request.event_count; i++)
        td_labelled_event_free(&work.events[i]);
    json_t *owned[] = {work.plan.settings, work.seeding, work.request.overrides, work.model,
                       work.goal_changes};
    for (size_t i = 0; i < TD_COUNT(owned); i++)
        json_decref(owned[i]);
    td_detector_free(work.detector);
    return report(code, &error);
}
