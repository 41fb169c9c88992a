/* Sending events: each is encoded as a request, and its reply is checked and handed over. */
#include <stdlib.h>

#include "client/library/handles.h"
#include "client/library/trackd.h"
#include "common/public.h"
#include "proto/clock.h"
#include "proto/tensors.h"

static bool is_dtype(trackd_dtype dtype)
{
    return dtype > TRACKD_NO_TYPE && dtype <= TRACKD_FP64;
}

const char *trackd_dtype_name(trackd_dtype dtype)
{
    return td_dtype_name(is_dtype(dtype) ? (td_dtype)dtype : TD_NO_TYPE);
}

static td_code import_tensor(const trackd_tensor *given, td_tensor *tensor, td_error *error)
{
    if (given->rank < 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "its rank is negative");
    TD_TRY(td_tensor_set_type(tensor, trackd_dtype_name(given->dtype), (size_t)given->rank, error));
    memcpy(tensor->shape, given->shape, sizeof tensor->shape);
    TD_TRY(td_tensor_check_shape(tensor, error));
    if (td_tensor_bytes(tensor) > INT_MAX)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "it is over protobuf's limit of 2 GiB");
    if (!tensor->data && td_tensor_elements(tensor) > 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "its data is NULL");
    return TD_OK;
}

static td_code encode_event(const trackd_request *given, td_heap *heap, td_buffer *body, td_error *error)
{
    const trackd_tensor *inputs = given->inputs;
    td_tensor *tensors = NULL;
    TD_HEAP_TRY(heap, tensors, given->input_count, error);
    for (size_t i = 0; i < given->input_count; i++) {
        if (!inputs[i].name)
            return td_fail(error, TD_INVALID_ARGUMENT, "input %zu has no name", i);
        tensors[i] = (td_tensor){inputs[i].name, .data = inputs[i].data};
        if (import_tensor(&inputs[i], &tensors[i], error) != TD_OK)
            return td_tensor_context(&tensors[i], "input", error);
    }
    const td_infer_request request = {given->model, .inputs = tensors, .input_count = given->input_count,
                                      .priority = given->priority, .model_hash = given->model_hash};
    return td_request_encode(&request, heap, body, error);
}

static td_code write_event(const void *request, td_buffer *body, td_error *error)
{
    td_heap heap = TD_EMPTY_HEAP;
    const td_code code = encode_event(request, &heap, body, error);
    td_heap_free(&heap);
    return code;
}

static td_code copy_text(td_heap *heap, const char *text, const char *what, const char **copy,
                         td_error *error)
{
    return text ? td_text_copy(heap, text, strlen(text), what, copy, error) : TD_OK;
}

static td_code read_reply(td_call *call, td_error *error)
{
    const int64_t now_us = td_now_us();
    trackd_reply *reply = call->spec.result;
    TD_TRY(td_reply_decode(&call->response, &reply->heap, &reply->decoded, error));
    TD_TRY(td_check_model_name(reply->model, reply->decoded.model, error));
    reply->own[0] = (td_parameter){"attempts", .number = call->attempts};
    reply->own[1] = (td_parameter){"round_trip_us", .number = now_us - call->sent_us};
    reply->own[2] = (td_parameter){"server"};
    TD_TRY(copy_text(&reply->heap, call->server->url, "the server's URL", &reply->own[2].text, error));
    const char *hash = trackd_reply_text(reply, "model_hash");
    if (reply->model_hash && *reply->model_hash && (!hash || strcmp(hash, reply->model_hash) != 0))
        return td_fail(error, TD_FAILED_PRECONDITION, "the reply's model_hash is '%.100s', not '%.100s'",
                       hash ? hash : "", reply->model_hash);
    td_servers_note_queue(call->servers, call->server, trackd_reply_number(reply, "queue_us"),
                          trackd_reply_number(reply, "compute_us"), now_us);
    return td_export_tensors(reply->decoded.outputs, reply->decoded.output_count, &reply->heap,
                             &reply->outputs, error);
}

/* Describes the call for an event. `spec->result` is a new reply, which the caller frees, even after a
 * failure. */
static td_code prepare_call(const trackd_request *request, td_call_spec *spec, td_error *error)
{
    trackd_reply *reply = calloc(1, sizeof *reply);
    *spec = (td_call_spec){"ModelInfer", read_reply, reply, request->timeout_ms, .retries = true};
    if (!reply)
        return td_fail_memory(error);
    reply->heap = TD_EMPTY_HEAP;
    if (request->priority < 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "the priority is negative");
    if (!request->inputs && request->input_count > 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "the inputs are NULL");
    for (size_t i = 0; i < request->input_count; i++)
        if (request->inputs[i].name &&
            (strcmp(request->inputs[i].name, "x") == 0 || strcmp(request->inputs[i].name, "FEATURES") == 0))
            reply->hit_count = TD_MAX(reply->hit_count, request->inputs[i].shape[0]);
    TD_TRY(copy_text(&reply->heap, request->model, "the model's name", &reply->model, error));
    return copy_text(&reply->heap, request->model_hash, "the model_hash", &reply->model_hash, error);
}

/* As td_report, with the input and the row too. */
static trackd_status report_fault(td_code code, const td_error *failure, trackd_fault *fault)
{
    td_fault_to_public(code, failure, fault);
    if (fault) {
        td_text_clean(fault->error.message);
        td_text_clean(fault->tensor);
    }
    return (trackd_status)code;
}

trackd_status trackd_run_with_fault(trackd_client *client, const trackd_request *request,
                                    trackd_reply **reply, trackd_fault *fault)
{
    td_error failure;
    td_call_spec spec;
    td_code code = prepare_call(request, &spec, &failure);
    if (code == TD_OK)
        code = td_loop_call(&client->loop, &spec, write_event, request, &failure);
    *reply = code == TD_OK ? spec.result : NULL;
    if (code != TD_OK)
        trackd_reply_free(spec.result);
    return report_fault(code, &failure, fault);
}

trackd_status trackd_run(trackd_client *client, const trackd_request *request, trackd_reply **reply,
                         trackd_error *error)
{
    trackd_fault fault;
    const trackd_status status = trackd_run_with_fault(client, request, reply, &fault);
    if (error)
        *error = fault.error;
    return status;
}

trackd_status trackd_infer(trackd_client *client, const char *model, const trackd_tensor *inputs,
                           size_t input_count, int timeout_ms, trackd_reply **reply, trackd_error *error)
{
    return trackd_run(client, &(trackd_request){model, inputs, input_count, timeout_ms}, reply, error);
}

static void release_reply(void *reply)
{
    trackd_reply_free(reply);
}

/* Takes over the ended call's reply, and frees it if the call failed. */
static trackd_result result_of(const td_call_end *end)
{
    trackd_reply *reply = end->result;
    trackd_result result = {end->ticket, reply->context, reply};
    if (td_report(end->error.code, &end->error, &result.error) != TRACKD_OK) {
        trackd_reply_free(reply);
        result.reply = NULL;
    }
    return result;
}

static void call_back(const td_call_end *end)
{
    trackd_callback *callback = ((trackd_reply *)end->result)->callback;
    const trackd_result result = result_of(end);
    callback(&result);
}

trackd_status trackd_submit(trackd_client *client, const trackd_request *request, trackd_callback *callback,
                            void *context, trackd_ticket *ticket, trackd_error *error)
{
    trackd_ticket unwanted = 0;
    ticket = ticket ? ticket : &unwanted;
    *ticket = 0;
    td_error failure;
    td_call_spec spec;
    td_code code = prepare_call(request, &spec, &failure);
    if (code == TD_OK) {
        trackd_reply *reply = spec.result;
        reply->callback = callback;
        reply->context = context;
        spec.on_end = callback ? call_back : NULL;
        spec.release = release_reply;
        code = td_loop_submit(&client->loop, &spec, write_event, request, ticket, &failure);
    }
    if (code != TD_OK)
        trackd_reply_free(spec.result);
    return td_report(code, &failure, error);
}

void trackd_cancel(trackd_client *client, trackd_ticket ticket)
{
    td_loop_cancel(&client->loop, ticket);
}

int trackd_collect_with_fault(trackd_client *client, int wait_ms, trackd_result *result, trackd_fault *fault)
{
    td_call_end end;
    if (!td_loop_collect(&client->loop, wait_ms, &end))
        return 0;
    *result = result_of(&end);
    report_fault(end.error.code, &end.error, fault);
    return 1;
}

int trackd_collect(trackd_client *client, int wait_ms, trackd_result *result)
{
    return trackd_collect_with_fault(client, wait_ms, result, NULL);
}

trackd_status trackd_client_descriptor(trackd_client *client, int *descriptor, trackd_error *error)
{
    td_error failure;
    return td_report(td_loop_descriptor(&client->loop, descriptor, &failure), &failure, error);
}
