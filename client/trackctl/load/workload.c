#include "client/trackctl/load/workload.h"

#include <string.h>

#include "client/trackctl/backend/remote.h"
#include "client/trackctl/base/names.h"
#include "client/trackctl/base/tensor_list.h"
#include "client/trackctl/formats/event_inputs.h"
#include "common/array.h"

/* The sort of event that a file's name shows, or UNKNOWN_EVENT_SORT. Other CSV files count as hits or cells.
 */
static td_event_sort sort_by_name(const char *path)
{
    return has_suffix(path, "-energies.csv") || has_suffix(path, "-energies.csv.gz") ? TD_TAKES_ENERGIES
           : has_suffix(path, "-points.csv") || has_suffix(path, "-points.csv.gz")   ? TD_TAKES_POINTS
           : has_suffix(path, ".safetensors")                                        ? TD_TAKES_GRAPH
                                                                                     : UNKNOWN_EVENT_SORT;
}

static bool takes_file(const workload *work, const load_model *model, const char *path)
{
    const td_event_sort takes = model->needs.takes, named = sort_by_name(path);
    if (work->model_count == 1)
        return true;
    return named != UNKNOWN_EVENT_SORT ? takes == named : takes == TD_TAKES_HITS || takes == TD_TAKES_CELLS;
}

static td_code read_event(void *context, td_event_file *source, td_error *error)
{
    load_model *model = context;
    if (model->event_count == model->event_room) {
        load_event *more = reallocarray(model->events, 2 * (size_t)model->event_room, sizeof *more);
        if (!more)
            return td_fail_memory(error);
        model->events = more;
        model->event_room *= 2;
    }
    load_event *event = &model->events[model->event_count++];
    *event = (load_event){.path = source->path};
    return event_inputs_read(&event->content, source, &model->needs, &(tensor_list){0}, error);
}

static td_code fill_model(workload *work, int index, const workload_options *options, td_error *error)
{
    load_model *model = &work->models[index];
    model->event_room = TD_MAX(options->made_up.events, 1);
    model->events = td_new_array(model->event_room, sizeof *model->events);
    if (!model->events)
        return td_fail_memory(error);
    for (int i = 0; i < options->file_count; i++)
        if (takes_file(work, model, options->files[i]))
            TD_TRY(td_visit_events(options->files[i], read_event, model, error));
    for (const bool has_files = model->event_count > 0;
         !has_files && model->event_count < options->made_up.events;)
        TD_TRY(make_up_event(model, &options->made_up, &work->random, &model->events[model->event_count++],
                             error));
    for (load_event *event = model->events; event < model->events + model->event_count; event++) {
        event->model = index;
        tensor_list_to_public(&event->content.tensors, event->tensors);
    }
    return TD_OK;
}

td_code workload_open(workload *work, const workload_options *options, trackd_client *client, int timeout_ms,
                      td_error *error)
{
    *work = (workload){.model_count = options->model_count, .random = {options->made_up.seed}};
    for (int i = 0; i < work->model_count; i++) {
        load_model *model = &work->models[i];
        *model = (load_model){options->models[i], options->weights[i]};
        work->total_weight += model->weight;
        TD_TRY(ask_for_needs(client, model->name, timeout_ms, &model->metadata, &model->needs, error));
    }
    for (int i = 0; i < options->file_count; i++) {
        bool taken = false;
        for (int model = 0; model < work->model_count; model++)
            taken |= takes_file(work, &work->models[model], options->files[i]);
        if (!taken)
            return td_fail(error, TD_INVALID_ARGUMENT, "none of the models takes %s", options->files[i]);
    }
    for (int i = 0; i < work->model_count; i++)
        TD_TRY(fill_model(work, i, options, error));
    return TD_OK;
}

void workload_close(workload *work)
{
    for (load_model *model = work->models; model < work->models + work->model_count; model++) {
        for (int i = 0; i < model->event_count; i++) {
            load_event *event = &model->events[i];
            event_inputs_release(&event->content);
            free(event->made[0]);
            free(event->made[1]);
            free(event->answers);
        }
        free(model->events);
        trackd_metadata_free(model->metadata);
    }
}

load_event *workload_next(workload *work)
{
    double left = td_random_uniform(&work->random, 0, work->total_weight);
    load_model *model = work->models;
    while (model + 1 < work->models + work->model_count && (left -= model->weight) >= 0)
        model++;
    load_event *event = &model->events[model->next];
    model->next = (model->next + 1) % model->event_count;
    return event;
}
