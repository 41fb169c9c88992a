/* The public face of a model: loading it, describing it, and running the caller's events. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/array.h"
#include "common/installed.h"
#include "common/public.h"
#include "src/core/api/answer.h"
#include "src/core/api/engine.h"
#include "src/io/files.h"

struct trackd_model {
    trackd_engine *engine;
    td_model *model;
    td_instance *instance;
    trackd_tensor inputs[TD_MAX_TENSORS], outputs[TD_MAX_TENSORS];
};

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

typedef struct {
    char text[300];
} name_list;

/* The names in a folder, with commas between them. Empty if there are none, or it cannot be read. */
static name_list list_folder(const char *folder)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_visible, alphasort);
    name_list names = {""};
    for (int i = 0; i < count; i++) {
        const size_t length = strlen(names.text);
        snprintf(names.text + length, sizeof names.text - length, "%s%.40s", i ? ", " : "",
                 entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    return names;
}

static td_code read_model(const char *name_or_folder, td_model **model, td_error *error)
{
    if (!name_or_folder || !name_or_folder[0])
        return td_fail(error, TD_INVALID_ARGUMENT, "no model is named");
    if (strchr(name_or_folder, '/'))
        return td_model_load_folder(name_or_folder, model, error);
    const td_path defaults = td_installed_path(TD_DEFAULT_MODELS);
    char folder[PATH_MAX];
    TD_TRY(td_join_path(defaults.text, name_or_folder, folder, error));
    if (access(folder, F_OK) == 0)
        return td_model_load_folder(folder, model, error);
    const name_list names = list_folder(defaults.text);
    return td_fail(error, TD_NOT_FOUND,
                   "there is no default model '%.50s', and a folder needs a slash, as in './%.50s'; %s%.300s",
                   name_or_folder, name_or_folder,
                   names.text[0] ? "the defaults are: " : "there are none in ",
                   names.text[0] ? names.text : defaults.text);
}

static void describe(const td_tensor_spec *specs, size_t count, trackd_tensor *tensors)
{
    for (size_t i = 0; i < count; i++) {
        const td_tensor tensor = td_spec_tensor(&specs[i]);
        tensors[i] = td_tensor_to_public(&tensor);
        for (int axis = 0; axis < tensor.rank; axis++)
            tensors[i].shape[axis] = TD_MAX(tensor.shape[axis], -1);
    }
}

static td_code load(trackd_model *own, trackd_engine *engine, const char *name_or_folder, td_error *error)
{
    own->engine = engine;
    TD_TRY(read_model(name_or_folder, &own->model, error));
    describe(own->model->interface.inputs, own->model->interface.input_count, own->inputs);
    describe(own->model->interface.outputs, own->model->interface.output_count, own->outputs);
    return td_engine_place(engine, own->model, &own->instance, error);
}

trackd_status trackd_model_load(trackd_engine *engine, const char *model, trackd_model **loaded,
                                trackd_fault *fault)
{
    td_error error;
    *loaded = calloc(1, sizeof **loaded);
    const td_host_state host = td_engine_set_host_aside(engine);
    const td_code code = *loaded ? load(*loaded, engine, model, &error) : td_fail_memory(&error);
    td_host_state_restore(&host);
    if (code != TD_OK) {
        trackd_model_free(*loaded);
        *loaded = NULL;
    }
    return td_fault_to_public(code, &error, fault);
}

void trackd_model_free(trackd_model *model)
{
    if (!model)
        return;
    const td_host_state host = td_engine_set_host_aside(model->engine);
    td_instance_free(model->instance);
    td_host_state_restore(&host);
    td_model_free(model->model);
    free(model);
}

const char *trackd_model_text(const trackd_model *model, const char *name)
{
    const td_model *own = model->model;
    const char *const texts[][2] = {{"name", own->name},
                                    {"kind", own->kind_name},
                                    {"model_hash", own->hash},
                                    {"takes", td_event_sort_names[own->takes]},
                                    {"detector", own->detector_name}};
    for (size_t i = 0; i < TD_COUNT(texts); i++)
        if (strcmp(texts[i][0], name) == 0)
            return texts[i][1];
    return NULL;
}

const trackd_tensor *trackd_model_inputs(const trackd_model *model, size_t *count)
{
    *count = model->model->interface.input_count;
    return model->inputs;
}

const trackd_tensor *trackd_model_outputs(const trackd_model *model, size_t *count)
{
    *count = model->model->interface.output_count;
    return model->outputs;
}

/* A caller's event, as the engine runs it. */
typedef struct {
    td_event event;
    td_tensor inputs[TD_MAX_TENSORS];
} taken_event;

/* Any failure is left in the event. The caller frees its `room`. */
static td_code take_event(const td_model *model, const trackd_batch_event *given, taken_event *taken)
{
    td_event *event = &taken->event;
    if (given->input_count > TD_MAX_TENSORS)
        return td_fail(&event->error, TD_INVALID_ARGUMENT, "an event has at most %d inputs", TD_MAX_TENSORS);
    if (given->input_count > 0 && !given->inputs)
        return td_fail(&event->error, TD_INVALID_ARGUMENT, "the inputs are NULL");
    for (size_t i = 0; i < given->input_count; i++) {
        TD_TRY(td_check_public_tensor(&given->inputs[i], &event->error));
        taken->inputs[i] = td_tensor_from_public(&given->inputs[i]);
    }
    event->inputs = taken->inputs;
    event->input_count = given->input_count;
    const size_t room = td_model_room(model, event);
    if (room > 0 && !(event->room = malloc(room)))
        return td_fail_memory(&event->error);
    return td_model_check(model, event);
}

static void hand_over(const td_model *model, td_event *event, trackd_batch_event *to)
{
    to->answer = event->error.code == TD_OK ? td_answer_take(model, event) : NULL;
    if (event->error.code == TD_OK && !to->answer)
        (void)td_fail_memory(&event->error);
    td_fault_to_public(event->error.code, &event->error, &to->fault);
    td_event_release(event);
    free(event->room);
}

size_t trackd_model_run_batch(const trackd_model *model, trackd_batch_event *events, size_t count)
{
    const td_host_state host = td_engine_set_host_aside(model->engine);
    taken_event *taken = td_new_array((int64_t)count, sizeof *taken);
    td_event **sound = td_new_array((int64_t)count, sizeof(td_event *));
    const bool has_room = taken && sound;
    size_t sound_count = 0, failures = 0;
    for (size_t i = 0; has_room && i < count; i++)
        if (take_event(model->model, &events[i], &taken[i]) == TD_OK)
            sound[sound_count++] = &taken[i].event;
    if (sound_count > 0)
        td_engine_run(model->engine, model->instance, sound, sound_count);
    for (size_t i = 0; i < count; i++) {
        if (has_room) {
            hand_over(model->model, &taken[i].event, &events[i]);
        } else {
            td_error error;
            events[i].answer = NULL;
            td_fault_to_public(td_fail_memory(&error), &error, &events[i].fault);
        }
        failures += !events[i].answer;
    }
    free((void *)sound);
    free(taken);
    td_host_state_restore(&host);
    return failures;
}

trackd_status trackd_model_run(const trackd_model *model, const trackd_tensor *inputs, size_t input_count,
                               trackd_answer **answer, trackd_fault *fault)
{
    trackd_batch_event event = {inputs, input_count};
    trackd_model_run_batch(model, &event, 1);
    *answer = event.answer;
    if (fault)
        *fault = event.fault;
    return event.fault.error.status;
}
