#include "src/analysis/explaining/experiment.h"

#include <string.h>

#include "common/array.h"
#include "src/core/instance.h"
#include "src/core/settings.h"
#include "src/device/cpu.h"

static const char beam_input[] = "beam_spot";

/* The caller frees the event's room, even on failure. */
static td_code check(const td_model *model, td_event *event)
{
    event->room = td_new_array((int64_t)td_model_room(model, event), 1);
    return event->room ? td_model_check(model, event) : td_fail_memory(&event->error);
}

/* An event that fails the check is not crowded; its first run reports the failure. */
static td_code find_crowding(td_experiment *experiment, td_error *error)
{
    td_model *model = NULL;
    TD_TRY(td_model_load_folder(experiment->folder, &model, error));
    td_event event = {experiment->inputs, experiment->input_count};
    experiment->is_crowded = check(model, &event) == TD_OK && event.is_crowded;
    free(event.room);
    td_model_free(model);
    return TD_OK;
}

td_code td_experiment_open(td_experiment *experiment, td_error *error)
{
    TD_TRY(find_crowding(experiment, error));
    TD_TRY(td_cpu_open(NULL, 0, &experiment->device, error));
    if (experiment->particle)
        td_watch_device(&experiment->watch, experiment->device);
    experiment->watch.particle = experiment->particle;
    return td_lane_open(experiment->device, &experiment->lane, error);
}

void td_experiment_close(td_experiment *experiment)
{
    td_lane_close(experiment->lane);
    if (experiment->device)
        experiment->device->ops->close(experiment->device);
}

static void free_tracks(td_track_list *tracks)
{
    free((void *)tracks->offsets);
    free((void *)tracks->rows);
    *tracks = (td_track_list){0};
}

static td_code copy_tracks(const td_event *event, td_track_list *tracks, td_error *error)
{
    const td_tensor *seeds = td_tensor_find(event->outputs, event->output_count, "seeds"),
                    *starts = td_tensor_find(event->outputs, event->output_count, "track_offsets"),
                    *hits = seeds ? seeds : td_tensor_find(event->outputs, event->output_count, "track_hits");
    const int64_t count = seeds ? seeds->shape[0] : starts->shape[0] - 1;
    int32_t *offsets = td_new_array(count + 1, sizeof *offsets),
            *rows = td_new_array(td_tensor_elements(hits), sizeof *rows);
    *tracks = (td_track_list){count, offsets, rows};
    if (!offsets || !rows)
        return td_fail_memory(error);
    for (int64_t i = 0; i <= count; i++)
        offsets[i] = (int32_t)(seeds ? i * seeds->shape[1] : td_tensor_integer(starts, i));
    for (int64_t i = 0; i < offsets[count]; i++)
        rows[i] = (int32_t)td_tensor_integer(hits, i);
    return TD_OK;
}

/* The watch's `last` and `is_alone` must be set. The caller frees `tracks`, even on failure. */
static td_code run(td_experiment *experiment, const td_model *model, td_event *event, td_track_list *tracks,
                   td_error *error)
{
    td_watch *watch = &experiment->watch;
    memset(watch->passed, 0, sizeof watch->passed);
    td_instance *instance = NULL;
    TD_TRY(td_instance_create(model, experiment->device, &instance, error));
    if (check(model, event) == TD_OK)
        td_instance_run(instance, experiment->lane, &event, 1);
    *error = event->error;
    const td_code code = error->code == TD_OK ? copy_tracks(event, tracks, error) : error->code;
    for (int64_t i = 0; code == TD_OK && watch->particle && i < tracks->count; i++)
        watch->passed[TD_AT_END] |= td_is_own_track(watch, tracks->rows + tracks->offsets[i],
                                                    tracks->offsets[i + 1] - tracks->offsets[i], NULL);
    td_event_release(event);
    free(event->room);
    td_instance_free(instance);
    return code;
}

void td_watched_answer_release(td_watched_answer *answer)
{
    td_model_free(answer->model);
    json_decref(answer->numbers);
    free_tracks(&answer->tracks);
    *answer = (td_watched_answer){0};
}

td_code td_experiment_answer(td_experiment *experiment, json_t *changes, td_watched_answer *answer,
                             td_error *error)
{
    td_watched_answer_release(answer);
    answer->numbers = json_object();
    if (!answer->numbers)
        return td_fail_memory(error);
    td_settings_record(answer->numbers);
    const td_code code =
        td_model_load_changed(experiment->folder, experiment->is_crowded, changes, &answer->model, error);
    td_settings_record(NULL);
    TD_TRY(code);
    td_event event = {experiment->inputs, experiment->input_count};
    experiment->watch.is_alone = false;
    experiment->watch.last = TD_AT_END;
    TD_TRY(run(experiment, answer->model, &event, &answer->tracks, error));
    memcpy(answer->passed, experiment->watch.passed, sizeof answer->passed);
    answer->path_score = experiment->watch.path_score;
    memcpy(experiment->beam, event.beam.spot, sizeof experiment->beam);
    return TD_OK;
}

/* Points a column at a copy of the particle's rows, which the caller frees. */
static void *keep_own_rows(const td_traced_particle *particle, td_tensor *column)
{
    const size_t size = td_dtype_size(column->dtype);
    char *own = td_new_array(particle->hit_count, size);
    for (int32_t i = 0; own && i < particle->hit_count; i++)
        memcpy(own + i * size, (const char *)column->data + particle->rows[i] * size, size);
    column->shape[0] = particle->hit_count;
    column->data = own;
    return own;
}

static td_code run_about_last_beam(td_experiment *experiment, const td_model *model, td_error *error)
{
    const float not_zero = 1e-9F; /* mm: a beam spot of zeros would count as not given */
    const float *last = experiment->beam, beam[] = {last[0], last[1], last[2] == 0 ? not_zero : last[2]};
    td_tensor inputs[TD_MAX_TENSORS + 1] = {{beam_input, TD_FP32, 1, {3}, beam}};
    void *copies[TD_MAX_TENSORS + 1] = {NULL};
    td_event event = {inputs, 1};
    td_code code = TD_OK;
    for (size_t i = 0; i < experiment->input_count; i++) {
        if (strcmp(experiment->inputs[i].name, beam_input) == 0)
            continue;
        td_tensor *column = &inputs[event.input_count++];
        *column = experiment->inputs[i];
        if (experiment->watch.is_alone && !(copies[i] = keep_own_rows(experiment->particle, column)))
            code = td_fail_memory(error);
    }
    td_track_list tracks = {0};
    if (code == TD_OK)
        code = run(experiment, model, &event, &tracks, error);
    free_tracks(&tracks);
    for (size_t i = 0; i < TD_COUNT(copies); i++)
        free(copies[i]);
    return code;
}

td_code td_experiment_try(td_experiment *experiment, json_t *changes, td_checkpoint checkpoint, bool is_alone,
                          bool *passes, td_error *error)
{
    experiment->watch.is_alone = is_alone;
    experiment->watch.last = checkpoint;
    td_model *model = NULL;
    td_code code = td_model_load_changed(experiment->folder, experiment->is_crowded, changes, &model, error);
    if (code == TD_OK)
        code = run_about_last_beam(experiment, model, error);
    td_model_free(model);
    *passes = (code == TD_OK || code == TD_CANCELLED) && experiment->watch.passed[checkpoint];
    return code != TD_OK && td_error_is_memory(error) ? code : TD_OK;
}
