#include "server/http/call.h"

#include <string.h>

#include "proto/wire.h"
#include "src/core/model.h"

void td_call_limit_time(td_call *call, int64_t timeout_us)
{
    if (timeout_us < call->job.deadline_us - call->began_us)
        call->job.deadline_us = call->began_us + timeout_us;
}

td_code td_call_reserve(td_call *call, size_t total, td_error *error)
{
    if (call->method != TD_MODEL_INFER || total <= call->reserved)
        return TD_OK;
    TD_TRY(td_queue_screen(call->service->queue, &call->job, call->reserved, total, error));
    if (!td_queue_reserve(call->service->queue, call->reserved, total - call->reserved))
        return td_fail_queue_full(call->service->queue, error);
    call->reserved = total;
    return TD_OK;
}

void td_call_unreserve(td_call *call, size_t kept)
{
    if (kept >= call->reserved)
        return;
    td_queue_release(call->service->queue, call->reserved - kept);
    call->reserved = kept;
}

static bool lends_outputs(const td_call *call)
{
    return call->reply.loans && call->reply.loans->count > 0;
}

/* Whether the reply points into the request, through an output that is an input. */
static bool lends_request(const td_call *call)
{
    return lends_outputs(call) && call->job.event.borrowed_outputs;
}

td_code td_call_reserve_reply(td_call *call, td_error *error)
{
    if (call->method != TD_MODEL_INFER)
        return TD_OK;
    const td_event *event = &call->job.event;
    size_t total = call->reply.size + (lends_request(call) ? call->heap.used + call->body.size : 0);
    for (size_t i = 0; lends_outputs(call) && i < call->model->output_count; i++)
        if (td_event_owns_output(event, i))
            total += td_tensor_bytes(&event->outputs[i]);
    td_call_unreserve(call, total);
    if (total > call->reserved &&
        !td_queue_reserve_reply(call->service->queue, call->reserved, total - call->reserved))
        return td_fail_queue_full(call->service->queue, error);
    call->reserved = total;
    return TD_OK;
}

static td_code find_model(td_call *call, td_error *error)
{
    const td_infer_request *request = &call->request;
    size_t index = 0;
    TD_TRY(td_catalog_find(call->catalog, request->model, &index, error));
    call->model = call->catalog->models[index];
    call->job.waitlist = &call->catalog->served[index]->waitlist;
    if (*request->version && strcmp(request->version, TD_MODEL_VERSION) != 0)
        return td_fail(error, TD_NOT_FOUND, "model '%s' has no version '%.40s', only " TD_MODEL_VERSION,
                       call->model->name, request->version);
    return TD_OK;
}

static td_code choose_output(td_call *call, const char *name, td_error *error)
{
    const td_model *model = call->model;
    size_t index = 0;
    while (index < model->output_count && strcmp(model->outputs[index].name, name) != 0)
        index++;
    if (index == model->output_count)
        return td_fail(error, TD_INVALID_ARGUMENT, "the model has no output '%.100s'", name);
    for (size_t i = 0; i < call->chosen_count; i++)
        if (call->chosen_outputs[i] == index)
            return td_fail(error, TD_INVALID_ARGUMENT, "output '%s' is requested twice", name);
    call->chosen_outputs[call->chosen_count++] = index;
    return TD_OK;
}

static td_code prepare_job(td_call *call, td_error *error)
{
    const td_infer_request *request = &call->request;
    if (request->model_hash && strcmp(request->model_hash, call->model->hash) != 0)
        return td_fail(error, TD_FAILED_PRECONDITION,
                       "model '%s' has the hash %s, but the request pins '%.40s'", call->model->name,
                       call->model->hash, request->model_hash);
    for (size_t i = 0; i < request->wanted_count; i++)
        TD_TRY(choose_output(call, request->wanted[i], error));
    for (size_t i = 0; request->wanted_count == 0 && i < call->model->output_count; i++)
        call->chosen_outputs[call->chosen_count++] = i;
    if (request->timeout_us > 0)
        td_call_limit_time(call, request->timeout_us);

    td_job *job = &call->job;
    job->event.inputs = request->inputs;
    job->event.input_count = request->input_count;
    job->event.lends_inputs = true;
    job->event.wanted = request->wanted;
    job->event.wanted_count = request->wanted_count;
    const size_t room = td_model_room(call->model, &job->event);
    /* Text and varints grow when they are decoded, and narrow integers when they are converted. */
    TD_TRY(td_call_reserve(call, call->heap.used + call->body.size + room, error));
    if (room > 0 && !(job->event.room = td_heap_take(&call->heap, 1, room)))
        return td_fail_heap(&call->heap, error);
    job->bytes = call->reserved;
    job->priority = request->priority;
    const td_code code = td_model_check(call->model, &job->event);
    if (code != TD_OK)
        *error = job->event.error;
    return code;
}

td_code td_call_check(td_call *call, td_error *error)
{
    call->catalog = td_repository_acquire(call->service->repository);
    switch (call->method) {
    case TD_HEALTH_CHECK:
        if (*call->request.model && strcmp(call->request.model, TD_WIRE_SERVICE) != 0)
            return td_fail(error, TD_NOT_FOUND, "the only service is " TD_WIRE_SERVICE);
        return TD_OK;
    case TD_MODEL_STATISTICS:
        return *call->request.model ? find_model(call, error) : TD_OK;
    case TD_MODEL_CONFIG:
    case TD_MODEL_READY:
    case TD_MODEL_METADATA:
        return find_model(call, error);
    case TD_MODEL_INFER:
        TD_TRY(find_model(call, error));
        return prepare_job(call, error);
    default:
        return TD_OK;
    }
}

static td_code describe(td_call *call, const td_tensor_spec *specs, size_t count, const td_tensor **described,
                        td_error *error)
{
    td_tensor *tensors = NULL;
    TD_HEAP_TRY(&call->heap, tensors, count, error);
    for (size_t i = 0; i < count; i++) {
        tensors[i] = (td_tensor){specs[i].name, specs[i].dtype, specs[i].rank};
        for (int axis = 0; axis < specs[i].rank; axis++)
            tensors[i].shape[axis] = TD_MAX(specs[i].shape[axis], -1);
    }
    *described = tensors;
    return TD_OK;
}

td_code td_call_model_info(td_call *call, td_model_info *info, td_error *error)
{
    const td_model *model = call->model;
    *info = (td_model_info){model->name, model->kind_name, .input_count = model->interface.input_count,
                            .output_count = model->output_count};
    td_parameter *properties = NULL;
    TD_HEAP_TRY(&call->heap, properties, 2, error);
    info->properties = properties;
    properties[info->property_count++] = (td_parameter){"takes", td_event_sort_names[model->takes]};
    if (model->detector_name)
        properties[info->property_count++] = (td_parameter){"detector", model->detector_name};
    TD_TRY(describe(call, model->interface.inputs, info->input_count, &info->inputs, error));
    return describe(call, model->interface.outputs, info->output_count, &info->outputs, error);
}

td_code td_call_infer_reply(td_call *call, td_infer_reply *reply, td_error *error)
{
    const td_job *job = &call->job;
    td_notice *notice = NULL;
    TD_HEAP_TRY(&call->heap, notice, 1, error);
    *notice = td_notice_of(call->model, &job->event);
    const td_parameter values[] = {
        {"batch_size", .number = (int64_t)job->batch_size},
        {"queue_us", .number = job->started_us - job->queued_us},
        {"compute_us", .number = job->finished_us - job->started_us},
        {"device", job->device},
        {"model_hash", call->model->hash},
        {TD_NOTICE, notice->text}, /* last, to be left out if it is empty */
    };
    td_parameter *parameters = NULL;
    TD_HEAP_TRY(&call->heap, parameters, TD_COUNT(values), error);
    memcpy(parameters, values, sizeof values);
    td_tensor *outputs = NULL;
    TD_HEAP_TRY(&call->heap, outputs, call->chosen_count, error);
    for (size_t i = 0; i < call->chosen_count; i++)
        outputs[i] = job->event.outputs[call->chosen_outputs[i]];
    *reply = (td_infer_reply){call->model->name, call->request.id,
                              parameters,        TD_COUNT(values) - !notice->text[0],
                              outputs,           call->chosen_count};
    return TD_OK;
}

const char *td_call_model_state(const td_call *call)
{
    return call->ready ? "READY" : "UNLOADING";
}

const char *td_call_model_name(td_call *call)
{
    if (!call->catalog && call->request.model && *call->request.model) {
        call->catalog = td_repository_acquire(call->service->repository);
        size_t index = 0;
        if (td_catalog_find(call->catalog, call->request.model, &index, &(td_error){0}) == TD_OK)
            call->model = call->catalog->models[index];
    }
    return call->model ? call->model->name : "";
}

void td_call_release(td_call *call)
{
    if (!call->job.inputs_in_use && !lends_request(call)) {
        td_heap_free(&call->heap);
        td_buffer_free(&call->body);
    }
    td_catalog_release(call->catalog);
    call->catalog = NULL;
}
