#include "client/trackctl/backend.h"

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
    TD_TRY(remote_open(&options->remote, &runner->client, error));
    trackd_client_set_limit(runner->client, TRACKD_RETRY_MS, RETRY_MS, NULL);
    return ask_for_inputs(runner->client, options->model, options->timeout_ms, &runner->metadata,
                          &runner->inputs, error);
}

static td_code run_remote(backend *runner, const tensor_list *inputs, tensor_list *outputs, td_error *error)
{
    trackd_tensor sent[TD_MAX_TENSORS];
    tensors_for_client(inputs, sent);
    trackd_error fault;
    trackd_reply_free(runner->reply);
    TD_TRY(from_client(trackd_infer(runner->client, runner->options.model, sent, inputs->count,
                                    runner->options.timeout_ms, &runner->reply, &fault),
                       &fault, error));
    size_t count = 0;
    const trackd_tensor *received = trackd_reply_outputs(runner->reply, &count);
    return list_tensors(received, count, outputs, error);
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
    TD_TRY(td_instance_create(runner->model, runner->devices.devices[0], &runner->instance, error));
    return td_lane_open(runner->devices.devices[0], &runner->lane, error);
}

static td_code run_local(backend *runner, const tensor_list *inputs, tensor_list *outputs, td_error *error)
{
    td_event *event = &runner->event;
    td_event_release(event);
    *event = (td_event){inputs->items, inputs->count};
    if (td_model_check(runner->model, event) == TD_OK)
        td_instance_run(runner->instance, runner->lane, &event, 1);
    memcpy(outputs->items, event->outputs, sizeof event->outputs);
    outputs->count = event->output_count;
    *error = event->error;
    return error->code;
}

td_code backend_open(backend *runner, const backend_options *options, td_error *error)
{
    *runner = (backend){.options = *options};
    return options->local ? open_local(runner, error) : open_remote(runner, error);
}

td_code backend_run(backend *runner, const tensor_list *inputs, tensor_list *outputs, td_error *error)
{
    return (runner->options.local ? run_local : run_remote)(runner, inputs, outputs, error);
}

void backend_close(backend *runner)
{
    trackd_reply_free(runner->reply);
    trackd_metadata_free(runner->metadata);
    trackd_client_free(runner->client);
    td_event_release(&runner->event);
    td_lane_close(runner->lane);
    td_instance_free(runner->instance);
    td_devices_close(&runner->devices);
    td_model_free(runner->model);
}
