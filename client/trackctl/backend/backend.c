#include "client/trackctl/backend/backend.h"

#include <string.h>

#include "common/array.h"
#include "common/public.h"
#include "src/core/model.h"
#include "src/intake/labels.h"
#include "src/io/files.h"

enum {
    RETRY_MS = 10000
}; /* outlasts a daemon's restart, yet a dead server does not cost each file its whole timeout */

static td_code open_remote(backend *runner, td_error *error)
{
    const backend_options *options = &runner->options;
    td_gate_init(&runner->gate, TD_MAX(options->callers, 1));
    TD_TRY(remote_open(&options->remote, &runner->client, error));
    trackd_client_set_limit(runner->client, TRACKD_RETRY_MS, RETRY_MS, NULL);
    return ask_for_needs(runner->client, options->model, options->timeout_ms, &runner->metadata,
                         &runner->needs, error);
}

static td_code open_local(backend *runner, td_error *error)
{
    const backend_options *options = &runner->options;
    char folder[PATH_MAX];
    TD_TRY(
        td_join_path(options->models ? options->models : TD_DEFAULT_MODELS, options->model, folder, error));
    trackd_fault fault;
    TD_TRY(td_fault_from_public(trackd_engine_new(options->device, options->threads, &runner->engine, &fault),
                                &fault, error));
    TD_TRY(td_fault_from_public(trackd_model_load(runner->engine, folder, &runner->model, &fault), &fault,
                                error));
    runner->needs.takes = event_sort_named(trackd_model_text(runner->model, "takes"));
    runner->needs.detector = trackd_model_text(runner->model, "detector");
    size_t count = 0;
    const trackd_tensor *tensors = trackd_model_inputs(runner->model, &count);
    return tensor_list_from_public(tensors, count, &runner->needs.inputs, error);
}

td_code backend_open(backend *runner, const backend_options *options, td_error *error)
{
    *runner = (backend){.options = *options};
    return options->local ? open_local(runner, error) : open_remote(runner, error);
}

static td_code run_local(const backend *runner, const trackd_request *event, backend_answer *answer,
                         td_error *error)
{
    trackd_fault fault;
    TD_TRY(td_fault_from_public(
        trackd_model_run(runner->model, event->inputs, event->input_count, &answer->local, &fault), &fault,
        error));
    answer->notice = trackd_answer_notice(answer->local);
    size_t count = 0;
    const trackd_tensor *outputs = trackd_answer_outputs(answer->local, &count);
    return tensor_list_from_public(outputs, count, &answer->outputs, error);
}

/* Sets `*limit` to the number of events that the gate allowed at the server when this one went. */
static td_code send_once(backend *runner, const trackd_request *event, bool alone, int *limit,
                         trackd_reply **reply, td_error *error)
{
    trackd_fault fault;
    *limit = td_gate_enter(&runner->gate, alone);
    const trackd_status status = trackd_run_with_fault(runner->client, event, reply, &fault);
    td_gate_leave(&runner->gate, *limit);
    return td_fault_from_public(status, &fault, error);
}

static td_code run_remote(backend *runner, const trackd_request *event, backend_answer *answer,
                          td_error *error)
{
    int limit = 0;
    td_code code = send_once(runner, event, false, &limit, &answer->reply, error);
    if (limit > 1 &&
        (code == TD_DEADLINE_EXCEEDED || code == TD_RESOURCE_EXHAUSTED || code == TD_UNAVAILABLE)) {
        code = send_once(runner, event, true, &(int){0}, &answer->reply, error);
        if (code == TD_OK) /* it succeeded alone, so too many were being sent at once */
            td_gate_narrow(&runner->gate, limit / 2);
    }
    TD_TRY(code);
    answer->notice = trackd_reply_text(answer->reply, TD_NOTICE);
    size_t count = 0;
    const trackd_tensor *outputs = trackd_reply_outputs(answer->reply, &count);
    return tensor_list_from_public(outputs, count, &answer->outputs, error);
}

/* Undoes a model's "integer_outputs" and "feature_names", so that its files are those of any other. */
static td_code restore_usual_outputs(backend_answer *answer, td_error *error)
{
    tensor_list *outputs = &answer->outputs;
    if (outputs->count > 1 && strcmp(outputs->items[outputs->count - 1].name, td_labels_output.name) == 0)
        outputs->count--;
    for (size_t i = 0; i < outputs->count; i++) {
        td_tensor *output = &outputs->items[i];
        if (output->dtype != TD_INT64)
            continue;
        int32_t *values = answer->narrowed[i] = td_new_array(td_tensor_elements(output), sizeof *values);
        if (!values)
            return td_fail_memory(error);
        if (td_tensor_narrow(output, values)) {
            output->dtype = TD_INT32;
            output->data = values;
        }
    }
    return TD_OK;
}

td_code backend_run(backend *runner, const tensor_list *inputs, backend_answer *answer, td_error *error)
{
    *answer = (backend_answer){0};
    trackd_tensor tensors[TD_MAX_TENSORS];
    tensor_list_to_public(inputs, tensors);
    const trackd_request event = {runner->options.model, tensors, inputs->count, runner->options.timeout_ms};
    TD_TRY(runner->options.local ? run_local(runner, &event, answer, error)
                                 : run_remote(runner, &event, answer, error));
    return restore_usual_outputs(answer, error);
}

void backend_answer_release(backend_answer *answer)
{
    for (size_t i = 0; i < TD_MAX_TENSORS; i++)
        free(answer->narrowed[i]);
    trackd_reply_free(answer->reply);
    trackd_answer_free(answer->local);
}

void backend_close(backend *runner)
{
    trackd_metadata_free(runner->metadata);
    trackd_client_free(runner->client);
    trackd_model_free(runner->model);
    trackd_engine_free(runner->engine);
}
