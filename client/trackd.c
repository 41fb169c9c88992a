/* The public calls: each encodes a request, and checks and wraps the reply. */
#include <limits.h>
#include <stdlib.h>

#include "client/servers.h"
#include "proto/codec.h"
#include "proto/tensors.h"

_Static_assert((int)TRACKD_FP64 == (int)TD_FP64 && (int)TRACKD_MAX_RANK == (int)TD_MAX_RANK,
               "the public types mirror common/tensor.h");

static const td_heap empty_heap = {.budget = INT_MAX}; /* as much as one message can hold */

typedef struct {
    trackd_tensor *items;
    size_t count;
} tensor_list;

struct trackd_reply {
    td_heap heap;
    td_infer_reply decoded;
    tensor_list outputs;
};

struct trackd_metadata {
    td_heap heap;
    td_model_info decoded;
    tensor_list inputs, outputs;
};

static trackd_status report(td_code code, const td_error *failure, trackd_error *error)
{
    if (error) {
        error->status = (trackd_status)code;
        snprintf(error->message, sizeof error->message, "%s", code == TD_OK ? "" : failure->message);
        td_text_clean(error->message);
    }
    return (trackd_status)code;
}

static bool is_dtype(trackd_dtype dtype)
{
    return dtype > TRACKD_NO_TYPE && dtype <= TRACKD_FP64;
}

const char *trackd_dtype_name(trackd_dtype dtype)
{
    return td_dtype_name(is_dtype(dtype) ? (td_dtype)dtype : TD_NO_TYPE);
}

trackd_status trackd_client_new(const char *urls, trackd_client **client, trackd_error *error)
{
    td_error failure;
    *client = calloc(1, sizeof **client);
    const td_code code = *client
                             ? td_servers_open(*client, urls ? urls : "http://" TD_DEFAULT_ADDRESS, &failure)
                             : td_fail_memory(&failure);
    if (code != TD_OK) {
        trackd_client_free(*client);
        *client = NULL;
    }
    return report(code, &failure, error);
}

void trackd_client_free(trackd_client *client)
{
    if (client)
        td_servers_close(client);
    free(client);
}

const char *trackd_client_url(const trackd_client *client)
{
    return client->servers[client->current].url;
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

static td_code export_tensors(const td_tensor *tensors, size_t count, td_heap *heap, tensor_list *list,
                              td_error *error)
{
    TD_HEAP_TRY(heap, list->items, count, error);
    list->count = count;
    for (size_t i = 0; i < count; i++) {
        list->items[i] = (trackd_tensor){tensors[i].name, (trackd_dtype)tensors[i].dtype, tensors[i].rank,
                                         .data = tensors[i].data};
        memcpy(list->items[i].shape, tensors[i].shape, sizeof tensors[i].shape);
    }
    return TD_OK;
}

static td_code check_model_name(const char *asked, const char *answered, td_error *error)
{
    if (strcmp(asked ? asked : "", answered) != 0)
        return td_fail(error, TD_INTERNAL, "the reply is for model '%.100s', which was not asked for",
                       answered);
    return TD_OK;
}

static td_code read_reply(const td_buffer *body, void *result, td_error *error)
{
    trackd_reply *reply = result;
    TD_TRY(td_reply_decode(body, &reply->heap, &reply->decoded, error));
    return export_tensors(reply->decoded.outputs, reply->decoded.output_count, &reply->heap, &reply->outputs,
                          error);
}

static td_code infer(trackd_client *client, const char *model, const trackd_tensor *inputs,
                     size_t input_count, int timeout_ms, trackd_reply *reply, td_error *error)
{
    reply->heap = empty_heap;
    td_tensor *tensors = NULL;
    TD_HEAP_TRY(&reply->heap, tensors, input_count, error);
    for (size_t i = 0; i < input_count; i++) {
        if (!inputs[i].name)
            return td_fail(error, TD_INVALID_ARGUMENT, "input %zu has no name", i);
        tensors[i] = (td_tensor){inputs[i].name, .data = inputs[i].data};
        if (import_tensor(&inputs[i], &tensors[i], error) != TD_OK)
            return td_tensor_context(&tensors[i], "input", error);
    }
    const td_infer_request request = {model, .inputs = tensors, .input_count = input_count};
    client->request.size = 0;
    TD_TRY(td_request_encode(&request, &reply->heap, &client->request, error));
    TD_TRY(td_servers_call(client, "ModelInfer", timeout_ms, read_reply, reply, error));
    return check_model_name(model, reply->decoded.model, error);
}

trackd_status trackd_infer(trackd_client *client, const char *model, const trackd_tensor *inputs,
                           size_t input_count, int timeout_ms, trackd_reply **reply, trackd_error *error)
{
    td_error failure;
    *reply = calloc(1, sizeof **reply);
    const td_code code = *reply ? infer(client, model, inputs, input_count, timeout_ms, *reply, &failure)
                                : td_fail_memory(&failure);
    if (code != TD_OK) {
        trackd_reply_free(*reply);
        *reply = NULL;
    }
    return report(code, &failure, error);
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

/* With no model, the request is the empty message that the server's own methods take. */
static td_code ask(trackd_client *client, const char *method, const char *model, int timeout_ms,
                   td_response_reader *read, void *result, td_error *error)
{
    Inference__ModelName message = INFERENCE__MODEL_NAME__INIT;
    message.name = td_wire_bytes(model);
    client->request.size = 0;
    TD_TRY(td_wire_pack(&message.base, &client->request, error));
    return td_servers_call(client, method, timeout_ms, read, result, error);
}

static td_code read_metadata(const td_buffer *body, void *result, td_error *error)
{
    trackd_metadata *metadata = result;
    td_model_info *info = &metadata->decoded;
    metadata->heap = empty_heap;
    TD_TRY(td_model_info_decode(body, &metadata->heap, info, error));
    TD_TRY(export_tensors(info->inputs, info->input_count, &metadata->heap, &metadata->inputs, error));
    return export_tensors(info->outputs, info->output_count, &metadata->heap, &metadata->outputs, error);
}

trackd_status trackd_model_metadata(trackd_client *client, const char *model, int timeout_ms,
                                    trackd_metadata **metadata, trackd_error *error)
{
    td_error failure;
    *metadata = calloc(1, sizeof **metadata);
    td_code code = *metadata
                       ? ask(client, "ModelMetadata", model, timeout_ms, read_metadata, *metadata, &failure)
                       : td_fail_memory(&failure);
    if (code == TD_OK)
        code = check_model_name(model, (*metadata)->decoded.name, &failure);
    if (code != TD_OK) {
        trackd_metadata_free(*metadata);
        *metadata = NULL;
    }
    return report(code, &failure, error);
}

void trackd_metadata_free(trackd_metadata *metadata)
{
    if (metadata)
        td_heap_free(&metadata->heap);
    free(metadata);
}

const char *trackd_metadata_kind(const trackd_metadata *metadata)
{
    return metadata->decoded.kind;
}

const trackd_tensor *trackd_metadata_inputs(const trackd_metadata *metadata, size_t *count)
{
    *count = metadata->inputs.count;
    return metadata->inputs.items;
}

const trackd_tensor *trackd_metadata_outputs(const trackd_metadata *metadata, size_t *count)
{
    *count = metadata->outputs.count;
    return metadata->outputs.items;
}

static td_code copy_names(const td_buffer *body, td_heap *heap, char ***names, td_error *error)
{
    const Inference__Index *index = td_wire_unpack(&inference__index__descriptor, body, heap, error);
    if (!index)
        return error->code;
    *names = calloc(index->n_models + 1, sizeof **names);
    if (!*names)
        return td_fail_memory(error);
    for (size_t i = 0; i < index->n_models; i++) {
        const char *name = NULL;
        TD_TRY(td_wire_text(heap, index->models[i]->name, "a model's name", &name, error));
        (*names)[i] = strdup(name);
        if (!(*names)[i])
            return td_fail_memory(error);
    }
    return TD_OK;
}

static td_code read_names(const td_buffer *body, void *names, td_error *error)
{
    td_heap heap = empty_heap;
    const td_code code = copy_names(body, &heap, names, error);
    td_heap_free(&heap);
    return code;
}

trackd_status trackd_model_names(trackd_client *client, int timeout_ms, char ***names, trackd_error *error)
{
    td_error failure;
    *names = NULL;
    const td_code code = ask(client, "RepositoryIndex", NULL, timeout_ms, read_names, names, &failure);
    if (code != TD_OK) {
        trackd_names_free(*names);
        *names = NULL;
    }
    return report(code, &failure, error);
}

void trackd_names_free(char **names)
{
    for (size_t i = 0; names && names[i]; i++)
        free(names[i]);
    free(names);
}

static td_code read_flag(const td_buffer *body, void *unused, td_error *error)
{
    (void)unused;
    td_heap heap = empty_heap;
    const Inference__Flag *flag = td_wire_unpack(&inference__flag__descriptor, body, &heap, error);
    td_code code = flag ? TD_OK : error->code;
    if (flag && !flag->value)
        code = td_fail(error, TD_UNAVAILABLE, "it is not taking events");
    td_heap_free(&heap);
    return code;
}

static trackd_status probe(trackd_client *client, const char *method, const char *model, int timeout_ms,
                           trackd_error *error)
{
    td_error failure;
    return report(ask(client, method, model, timeout_ms, read_flag, NULL, &failure), &failure, error);
}

trackd_status trackd_server_live(trackd_client *client, int timeout_ms, trackd_error *error)
{
    return probe(client, "ServerLive", NULL, timeout_ms, error);
}

trackd_status trackd_server_ready(trackd_client *client, int timeout_ms, trackd_error *error)
{
    return probe(client, "ServerReady", NULL, timeout_ms, error);
}

trackd_status trackd_model_ready(trackd_client *client, const char *model, int timeout_ms,
                                 trackd_error *error)
{
    return probe(client, "ModelReady", model, timeout_ms, error);
}
