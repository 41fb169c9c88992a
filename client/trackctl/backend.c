#include "client/trackctl/backend.h"

#include <stdlib.h>
#include <string.h>

#include "client/trackctl/cli.h"

enum { RETRY_MS = 10000 }; /* long enough for a restart, and not the whole timeout for each of many files */

td_tensor tensor_from_client(const trackd_tensor *from)
{
    td_tensor tensor = {from->name, (td_dtype)from->dtype, from->rank, .data = from->data};
    memcpy(tensor.shape, from->shape, sizeof from->shape);
    return tensor;
}

void tensors_for_client(const tensor_list *list, trackd_tensor tensors[TD_MAX_TENSORS])
{
    for (size_t i = 0; i < list->count; i++) {
        const td_tensor *from = &list->items[i];
        tensors[i] = (trackd_tensor){from->name, (trackd_dtype)from->dtype, from->rank, .data = from->data};
        memcpy(tensors[i].shape, from->shape, sizeof from->shape);
    }
}

static td_code list_tensors(const trackd_tensor *tensors, size_t count, tensor_list *list, td_error *error)
{
    if (count > TD_MAX_TENSORS)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "the server sent more than %d tensors", TD_MAX_TENSORS);
    list->count = count;
    for (size_t i = 0; i < count; i++)
        list->items[i] = tensor_from_client(&tensors[i]);
    return TD_OK;
}

td_code ask_for_inputs(trackd_client *client, const char *model, int timeout_ms, trackd_metadata **metadata,
                       tensor_list *inputs, td_error *error)
{
    trackd_error fault;
    TD_TRY(from_client(trackd_model_metadata(client, model, timeout_ms, metadata, &fault), &fault, error));
    size_t count = 0;
    const trackd_tensor *tensors = trackd_metadata_inputs(*metadata, &count);
    return list_tensors(tensors, count, inputs, error);
}

static td_code open_remote(backend *runner, td_error *error)
{
    const backend_options *options = &runner->options;
    gate_init(&runner->gate, TD_MAX(options->callers, 1));
    TD_TRY(remote_open(&options->remote, &runner->client, error));
    trackd_client_set_limit(runner->client, TRACKD_RETRY_MS, RETRY_MS, NULL);
    return ask_for_inputs(runner->client, options->model, options->timeout_ms, &runner->metadata,
                          &runner->inputs, error);
}

static td_code run_remote(const backend *runner, const tensor_list *inputs, backend_answer *answer,
                          td_error *error)
{
    trackd_tensor sent[TD_MAX_TENSORS];
    tensors_for_client(inputs, sent);
    trackd_error fault;
    TD_TRY(from_client(trackd_infer(runner->client, runner->options.model, sent, inputs->count,
                                    runner->options.timeout_ms, &answer->reply, &fault),
                       &fault, error));
    size_t count = 0;
    const trackd_tensor *received = trackd_reply_outputs(answer->reply, &count);
    return list_tensors(received, count, &answer->outputs, error);
}

static td_code open_local(backend *runner, td_error *error)
{
    const backend_options *options = &runner->options;
    TD_TRY(td_model_load(options->models ? options->models : TD_DEFAULT_MODELS, options->model,
                         &runner->model, error));
    runner->inputs.count = runner->model->input_count;
    for (size_t i = 0; i < runner->inputs.count; i++)
        runner->inputs.items[i] = td_spec_tensor(&runner->model->inputs[i]);
    TD_TRY(td_devices_open(options->device ? options->device : "auto", options->threads, &runner->devices,
                           error));
    td_device *device = runner->devices.devices[0];
    TD_TRY(td_instance_create(runner->model, device, &runner->instance, error));
    gate_init(&runner->gate, TD_MIN(device->lanes, TD_MAX(options->callers, 1)));
    device->memory.limit = device->is_cpu ? device->memory_bytes / 2 : 0; /* a GPU refuses in time */
    return td_lane_open(device, &runner->lanes[0], error);
}

static void close_lanes(backend *runner, int first)
{
    for (int i = first; i < MAX_JOBS; i++) {
        td_lane_close(runner->lanes[i]);
        runner->lanes[i] = NULL;
    }
}

/* An event that runs alone has no budget, and gets the memory that even idle lanes hold. */
static td_code run_local(backend *runner, gate_pass pass, const tensor_list *inputs, backend_answer *answer,
                         td_error *error)
{
    td_device *device = runner->devices.devices[0];
    if (!runner->lanes[pass.place])
        TD_TRY(td_lane_open(device, &runner->lanes[pass.place], error));
    td_lane *lane = runner->lanes[pass.place];
    td_event *event = &answer->event;
    *event = (td_event){inputs->items, inputs->count};
    const size_t room = td_event_room(event, runner->model->inputs, runner->model->input_count);
    if (room > 0 && !(event->room = malloc(room)))
        return td_fail_memory(error);
    const size_t budget = device->memory.limit;
    if (pass.limit == 1) {
        device->memory.limit = 0;
        close_lanes(runner, 1);
    }
    if (td_model_check(runner->model, event) == TD_OK)
        td_instance_run(runner->instance, lane, &event, 1);
    free(event->room);
    if (pass.limit == 1)
        device->memory.limit = budget;
    memcpy(answer->outputs.items, event->outputs, sizeof event->outputs);
    answer->outputs.count = event->output_count;
    *error = event->error;
    return error->code;
}

td_code backend_open(backend *runner, const backend_options *options, td_error *error)
{
    *runner = (backend){.options = *options};
    return options->local ? open_local(runner, error) : open_remote(runner, error);
}

static td_code run_once(backend *runner, gate_pass pass, const tensor_list *inputs, backend_answer *answer,
                        td_error *error)
{
    *answer = (backend_answer){0};
    const td_code code = runner->options.local ? run_local(runner, pass, inputs, answer, error)
                                               : run_remote(runner, inputs, answer, error);
    gate_leave(&runner->gate, pass);
    return code;
}

td_code backend_run(backend *runner, const tensor_list *inputs, backend_answer *answer, td_error *error)
{
    const gate_pass pass = gate_enter(&runner->gate, false);
    const td_code code = run_once(runner, pass, inputs, answer, error);
    if (pass.limit == 1 ||
        (code != TD_DEADLINE_EXCEEDED && code != TD_RESOURCE_EXHAUSTED && code != TD_UNAVAILABLE))
        return code;
    backend_answer_release(answer);
    TD_TRY(run_once(runner, gate_enter(&runner->gate, true), inputs, answer, error));
    gate_narrow(&runner->gate, pass.limit / 2); /* the others were the cause */
    return TD_OK;
}

void backend_answer_release(backend_answer *answer)
{
    trackd_reply_free(answer->reply);
    td_event_release(&answer->event);
}

void backend_close(backend *runner)
{
    trackd_metadata_free(runner->metadata);
    trackd_client_free(runner->client);
    close_lanes(runner, 0);
    td_instance_free(runner->instance);
    td_devices_close(&runner->devices);
    td_model_free(runner->model);
}
