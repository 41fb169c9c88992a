/* Events: each is encoded as a request, and its reply is checked and wrapped. */
#include <stdlib.h>

#include "client/library/loop.h"
#include "client/library/reply.h"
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

td_code td_export_tensors(const td_tensor *tensors, size_t count, td_heap *heap, td_public_tensors *list,
                          td_error *error)
{
    TD_HEAP_TRY(heap, list->items, count, error);
    list->count = count;
    for (size_t i = 0; i < count; i++)
        list->items[i] = td_tensor_to_public(&tensors[i]);
    return TD_OK;
}

td_code td_check_model_name(const char *asked, const char *answered, td_error *error)
{
    if (strcmp(asked ? asked : "", answered) != 0)
        return td_fail(error, TD_INTERNAL, "the reply is for model '%.100s', which was not asked for",
                       answered);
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
    trackd_reply *reply = call->question.result;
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

/* The question's result is a reply that knows what was asked. The caller frees it, even on failure. */
static td_code pose(const trackd_request *request, td_question *question, td_error *error)
{
    trackd_reply *reply = calloc(1, sizeof *reply);
    *question = (td_question){"ModelInfer", read_reply, reply, request->timeout_ms, .retries = true};
    if (!reply)
        return td_fail_memory(error);
    reply->heap = TD_EMPTY_HEAP;
    if (request->priority < 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "the priority is negative");
    if (!request->inputs && request->input_count > 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "the inputs are NULL");
    for (size_t i = 0; i < request->input_count; i++)
        if (request->inputs[i].name && strcmp(request->inputs[i].name, "x") == 0)
            reply->hit_count = request->inputs[i].shape[0];
    TD_TRY(copy_text(&reply->heap, request->model, "the model's name", &reply->model, error));
    return copy_text(&reply->heap, request->model_hash, "the model_hash", &reply->model_hash, error);
}

trackd_status trackd_run_with_fault(trackd_client *client, const trackd_request *request,
                                    trackd_reply **reply, trackd_fault *fault)
{
    td_error failure;
    td_question question;
    td_code code = pose(request, &question, &failure);
    if (code == TD_OK)
        code = td_loop_ask(client, &question, write_event, request, &failure);
    *reply = code == TD_OK ? question.result : NULL;
    if (code != TD_OK) {
        trackd_reply_free(question.result);
        td_text_clean(failure.message);
        td_text_clean(failure.tensor);
    }
    return td_fault_to_public(code, &failure, fault);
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

trackd_status trackd_submit(trackd_client *client, const trackd_request *request, trackd_callback *callback,
                            void *context, trackd_ticket *ticket, trackd_error *error)
{
    trackd_ticket unwanted = 0;
    ticket = ticket ? ticket : &unwanted;
    *ticket = 0;
    td_error failure;
    td_question question;
    td_code code = pose(request, &question, &failure);
    question.callback = callback;
    question.context = context;
    if (code == TD_OK)
        code = td_loop_submit(client, &question, write_event, request, ticket, &failure);
    if (code != TD_OK)
        trackd_reply_free(question.result);
    return td_report(code, &failure, error);
}

void trackd_reply_free(trackd_reply *reply)
{
    if (reply)
        td_heap_free(&reply->heap);
    free(reply);
}

const trackd_tensor *trackd_reply_outputs(const trackd_reply *reply, size_t *count)
{
    *count = reply->outputs.count;
    return reply->outputs.items;
}

const trackd_tensor *trackd_reply_output(const trackd_reply *reply, const char *name)
{
    const td_tensor *found = td_tensor_find(reply->decoded.outputs, reply->decoded.output_count, name);
    return found ? &reply->outputs.items[found - reply->decoded.outputs] : NULL;
}

static td_parameter find_parameter(const trackd_reply *reply, const char *name)
{
    for (size_t i = 0; i < TD_COUNT(reply->own); i++)
        if (strcmp(reply->own[i].name, name) == 0)
            return reply->own[i];
    for (size_t i = 0; i < reply->decoded.parameter_count; i++)
        if (strcmp(reply->decoded.parameters[i].name, name) == 0)
            return reply->decoded.parameters[i];
    return (td_parameter){.number = -1};
}

int64_t trackd_reply_number(const trackd_reply *reply, const char *name)
{
    const td_parameter parameter = find_parameter(reply, name);
    return parameter.text ? -1 : parameter.number;
}

const char *trackd_reply_text(const trackd_reply *reply, const char *name)
{
    return find_parameter(reply, name).text;
}
