#include "src/core/model.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "src/core/crowding.h"
#include "src/core/plan_file.h"
#include "src/core/settings.h"
#include "src/io/files.h"

const char *const td_event_sort_names[TD_EVENT_SORTS] = {"bytes", "hits",     "cells", "tracks",
                                                         "graph", "energies", "points"};

td_code td_model_read_file(td_model *model, const char *path, char **bytes, size_t *size, td_error *error)
{
    char resolved[PATH_MAX];
    TD_TRY(td_join_path(model->folder, path, resolved, error));
    TD_TRY(td_file_read(resolved, bytes, size, error));
    model->digest = XXH3_64bits_withSeed(*bytes, *size, model->digest);
    return TD_OK;
}

td_code td_model_read_json(td_model *model, const char *path, json_t **object, td_error *error)
{
    char resolved[PATH_MAX];
    TD_TRY(td_join_path(model->folder, path, resolved, error));
    TD_TRY(td_file_read_json(resolved, object, error));
    char *canonical =
        json_dumps(*object, JSON_COMPACT | JSON_SORT_KEYS); /* layout does not change the hash */
    if (!canonical) {
        json_decref(*object);
        *object = NULL;
        return td_fail_memory(error);
    }
    model->digest = XXH3_64bits_withSeed(canonical, strlen(canonical), model->digest);
    free(canonical);
    return TD_OK;
}

void td_model_declare(td_model *model, const td_tensor_spec *inputs, size_t input_count,
                      const td_tensor_spec *outputs, size_t output_count)
{
    memcpy(model->inputs, inputs, input_count * sizeof *inputs);
    memcpy(model->outputs, outputs, output_count * sizeof *outputs);
    model->input_count = input_count;
    model->output_count = output_count;
}

td_code td_model_require(td_model *model, const td_tensor_spec *input, int *slot, td_error *error)
{
    const size_t at = td_spec_slot(model->inputs, model->input_count, input->name);
    if (at == TD_MAX_TENSORS)
        return td_fail(error, TD_INVALID_ARGUMENT, "a model has at most %d inputs", TD_MAX_TENSORS);
    td_tensor_spec *spec = &model->inputs[at];
    if (at == model->input_count) {
        *spec = *input;
        spec->name = model->added_names[at] = strdup(input->name);
        if (!spec->name)
            return td_fail_memory(error);
        model->input_count++;
    }
    if (spec->dtype != input->dtype || memcmp(spec->shape, input->shape, sizeof spec->shape) != 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "'%s' is an input of another type or shape", input->name);
    spec->optional = false;
    *slot = (int)at;
    return TD_OK;
}

static td_code add_plan(td_model *model, json_t *settings, td_error *error)
{
    json_t *plan = NULL;
    if (td_model_read_json(model, TD_PLAN_FILE, &plan, error) != TD_OK)
        return td_error_context(error, "a model with a 'goal' needs the plan that 'trackctl plan' makes");
    const td_code code = td_plan_apply(plan, settings, error);
    json_decref(plan);
    return code;
}

static td_code load_kind(td_model *model, json_t *settings, td_error *error)
{
    if (json_number_value(json_object_get(settings, "format")) != TD_MODEL_FORMAT)
        return td_fail(error, TD_INVALID_ARGUMENT, "'format' must be %d for this version of trackd",
                       TD_MODEL_FORMAT);

    const char *names[TD_MAX_KINDS + 1] = {NULL};
    for (size_t i = 0; td_kinds[i]; i++)
        names[i] = td_kinds[i]->name;
    int chosen = 0;
    const td_setting kind = {"kind", TD_SETTING_CHOICE, &chosen, .choices = names};
    TD_TRY(td_setting_read(json_object_get(settings, "kind"), &kind, error));
    model->kind = td_kinds[chosen];
    model->kind_name = model->kind->name;

    if (json_object_get(settings, "goal"))
        TD_TRY(add_plan(model, settings, error));
    json_object_del(settings, "format");
    json_object_del(settings, "kind");
    TD_TRY(model->kind->load(model, settings, error));
    return model->intake ? model->intake->declare(model, error) : TD_OK;
}

static td_code load_interface(td_model *model, const td_interface_settings *asked, td_error *error)
{
    td_interface *interface = &model->interface;
    *interface = (td_interface){.input_count = model->input_count, .output_count = model->output_count};
    memcpy(interface->inputs, model->inputs, sizeof model->inputs);
    memcpy(interface->outputs, model->outputs, sizeof model->outputs);
    return td_interface_adapt(interface, asked, error);
}

/* By a copy, since loading takes keys out of the settings. */
static td_code merge_changes(json_t *settings, const json_t *changes, td_error *error)
{
    json_t *copy = json_deep_copy(changes);
    const int failed = json_object_update_recursive(settings, copy);
    json_decref(copy);
    return failed ? td_fail_memory(error) : TD_OK;
}

/* Which of a folder's settings to load. */
typedef struct {
    bool is_crowded;
    bool has_both;         /* the usual ones, with those for crowded events as `model->crowded` */
    const json_t *changes; /* or NULL */
} variant;

static td_code load_folder(td_model *model, const char *models_dir, const char *name, variant wanted,
                           td_error *error)
{
    char *folder = NULL;
    model->name = strdup(name);
    if (!model->name || asprintf(&folder, "%s/%s", models_dir, name) < 0)
        return td_fail_memory(error);
    model->folder = folder;

    json_t *settings = NULL;
    TD_TRY(td_model_read_json(model, "model.json", &settings, error));
    td_interface_settings asked = {0};
    td_code code = td_crowding_take(settings, wanted.is_crowded, &model->crowded_hits, error);
    if (code == TD_OK && wanted.changes)
        code = merge_changes(settings, wanted.changes, error);
    if (code == TD_OK)
        code = td_interface_take(settings, &asked, error);
    if (code == TD_OK)
        code = load_kind(model, settings, error);
    if (code == TD_OK)
        code = load_interface(model, &asked, error);
    json_decref(asked.taken);
    json_decref(settings);
    return code == TD_OK ? TD_OK : td_error_context(error, "%s/model.json", folder);
}

static td_code load_model(const char *models_dir, const char *name, variant asked, td_model **model,
                          td_error *error);

static bool are_same_specs(const td_tensor_spec *a, size_t a_count, const td_tensor_spec *b, size_t b_count)
{
    bool same = a_count == b_count;
    for (size_t i = 0; same && i < a_count; i++)
        same = strcmp(a[i].name, b[i].name) == 0 && a[i].dtype == b[i].dtype &&
               a[i].optional == b[i].optional && memcmp(a[i].shape, b[i].shape, sizeof a[i].shape) == 0;
    return same;
}

static td_code load_crowded(td_model *model, const char *models_dir, td_error *error)
{
    if (!model->detector)
        return td_fail(error, TD_INVALID_ARGUMENT, "%s/model.json: only a model of hits can have '%s'",
                       model->folder, TD_CROWDED_HITS_KEY);
    if (load_model(models_dir, model->name, (variant){.is_crowded = true}, &model->crowded, error) != TD_OK)
        return td_error_context(error, "with its 'crowded' settings");
    const td_interface *own = &model->interface, *other = &model->crowded->interface;
    if (!are_same_specs(own->inputs, own->input_count, other->inputs, other->input_count) ||
        !are_same_specs(own->outputs, own->output_count, other->outputs, other->output_count))
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s/model.json: 'crowded' cannot change the model's tensors", model->folder);
    model->digest = XXH3_64bits_withSeed(model->crowded->hash, sizeof model->hash, model->digest);
    return TD_OK;
}

static td_code load_model(const char *models_dir, const char *name, variant asked, td_model **model,
                          td_error *error)
{
    *model = calloc(1, sizeof **model);
    if (!*model)
        return td_fail_memory(error);
    td_code code = load_folder(*model, models_dir, name, asked, error);
    if (code == TD_OK && asked.has_both && (*model)->crowded_hits > 0)
        code = load_crowded(*model, models_dir, error);
    snprintf((*model)->hash, sizeof(*model)->hash, "%016" PRIx64, (*model)->digest);
    if (code != TD_OK) {
        td_model_free(*model);
        *model = NULL;
    }
    return code;
}

static td_code load_path(const char *folder, variant asked, td_model **model, td_error *error)
{
    char parent[PATH_MAX];
    TD_TRY(td_join_path(NULL, folder, parent, error));
    for (size_t length = strlen(parent); length > 1 && parent[length - 1] == '/';)
        parent[--length] = '\0';
    char *slash = strrchr(parent, '/');
    if (!slash)
        return load_model(".", parent, asked, model, error);
    *slash = '\0';
    return load_model(parent, slash + 1, asked, model, error);
}

td_code td_model_load(const char *models_dir, const char *name, td_model **model, td_error *error)
{
    return load_model(models_dir, name, (variant){.has_both = true}, model, error);
}

td_code td_model_load_folder(const char *folder, td_model **model, td_error *error)
{
    return load_path(folder, (variant){.has_both = true}, model, error);
}

td_code td_model_load_changed(const char *folder, bool is_crowded, const json_t *changes, td_model **model,
                              td_error *error)
{
    return load_path(folder, (variant){.is_crowded = is_crowded, .changes = changes}, model, error);
}

void td_model_free(td_model *model)
{
    if (!model)
        return;
    td_model_free(model->crowded);
    if (model->state && model->kind->unload)
        model->kind->unload(model->state);
    if (model->intake)
        model->intake->unload(model);
    for (size_t i = 0; i < TD_MAX_TENSORS; i++)
        free(model->added_names[i]);
    free(model->detector_name);
    free(model->name);
    free(model->folder);
    free(model);
}

const td_tensor *td_model_input(const td_model *model, const td_event *event, const char *name)
{
    const size_t slot = td_spec_slot(model->inputs, model->input_count, name);
    return slot < model->input_count ? event->bound[slot] : NULL;
}

size_t td_model_room(const td_model *model, const td_event *event)
{
    return td_event_room(event, model->inputs, model->input_count) +
           (model->intake ? model->intake->room(model, event) : 0);
}

td_code td_model_check(const td_model *model, td_event *event)
{
    event->error.code = TD_OK;
    if (model->intake)
        return model->intake->check(model, event);
    TD_TRY(td_event_bind(event, model->inputs, model->input_count));
    return model->kind->check(model, event);
}

td_notice td_notice_of(const td_model *model, const td_event *event)
{
    return model->intake ? model->intake->notice(model, event) : (td_notice){""};
}
