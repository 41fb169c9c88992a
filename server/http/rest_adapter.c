#include "config.h"

#include "server/http/rest_adapter.h"

#include <string.h>

#include "proto/text.h"
#include "server/http/extensions.h"
#include "server/http/json_tensor.h"
#include "server/http/prometheus.h"

#define MODELS_PATH "/v2/models/"
#define VERSIONS_PATH "/versions/"

typedef struct {
    const char *path;
    td_method method;
    bool after_model; /* the path follows /v2/models/NAME[/versions/VERSION] */
} rest_route;

static const rest_route routes[] = {
    {"/infer", TD_MODEL_INFER, true},
    {"/ready", TD_MODEL_READY, true},
    {"/config", TD_MODEL_CONFIG, true},
    {"/stats", TD_MODEL_STATISTICS, true},
    {"", TD_MODEL_METADATA, true},
    {"/metrics", TD_METRICS},
    {MODELS_PATH "stats", TD_MODEL_STATISTICS},
    {"/v2", TD_SERVER_METADATA},
    {"/v2/health/live", TD_SERVER_LIVE},
    {"/v2/health/ready", TD_SERVER_READY},
    {"/v2/repository/index", TD_REPOSITORY_INDEX},
};

/* Triton's extensions, whose protobuf methods are not implemented either. */
static const struct {
    const char *prefix, *purpose;
} unimplemented[] = {
    {"/v2/systemsharedmemory/", "shared memory"},
    {"/v2/cudasharedmemory/", "shared memory"},
    {"/v2/repository/models/", "loading and unloading models"},
};

/* If `*path` starts with `prefix`, copies the segment after that, and moves past both. */
static td_code read_segment(td_call *call, const char **path, const char *prefix, const char **segment,
                            td_error *error)
{
    *segment = "";
    if (strncmp(*path, prefix, strlen(prefix)) != 0)
        return TD_OK;
    const char *start = *path + strlen(prefix);
    *path = strchrnul(start, '/');
    return td_text_copy(&call->heap, start, (size_t)(*path - start), "the path", segment, error);
}

static td_code route(td_call *call, const char *path, bool *posted, td_error *error)
{
    const char *rest = path;
    call->request.model = "";
    if (strcmp(path, MODELS_PATH "stats") != 0)
        TD_TRY(read_segment(call, &rest, MODELS_PATH, &call->request.model, error));
    const bool after_model = rest != path;
    if (after_model)
        TD_TRY(read_segment(call, &rest, VERSIONS_PATH, &call->request.version, error));
    for (size_t i = 0; i < TD_COUNT(routes); i++) {
        if (routes[i].after_model == after_model && strcmp(rest, routes[i].path) == 0) {
            call->method = routes[i].method;
            *posted = call->method == TD_MODEL_INFER;
            return TD_OK;
        }
    }
    for (size_t i = 0; i < TD_COUNT(unimplemented); i++)
        if (strncmp(path, unimplemented[i].prefix, strlen(unimplemented[i].prefix)) == 0)
            return td_fail(error, TD_UNIMPLEMENTED, "%s is not implemented", unimplemented[i].purpose);
    return td_fail(error, TD_NOT_FOUND,
                   "there is nothing at '%.200s'; events go to " MODELS_PATH "NAME/infer", path);
}

static td_code read_flag(const json_t *owner, const char *key, bool *flag, td_error *error)
{
    const json_t *value = td_json_optional(td_json_optional(owner, "parameters"), key);
    if (value && !json_is_boolean(value))
        return td_fail(error, TD_INVALID_ARGUMENT, "the parameter '%s' must be true or false", key);
    *flag = value ? json_is_true(value) : *flag;
    return TD_OK;
}

/* Reads the parameters of `owner`, which is the request if `role` is NULL, and otherwise an input or an
 * output. */
static td_code read_parameters(td_call *call, const json_t *owner, const char *role, td_error *error)
{
    const char *name = NULL, *tensor = json_string_value(json_object_get(owner, "name"));
    const json_t *value = NULL;
    json_object_foreach (json_object_get(owner, "parameters"), name, value) {
        td_parameter parameter = {name, .number = json_is_integer(value) ? json_integer_value(value) : -1};
        if (json_is_string(value) && json_string_length(value) <= TD_MAX_TEXT)
            TD_TRY(td_json_text(value, &call->heap, "a parameter's value", &parameter.text, error));
        if (!json_is_null(value))
            TD_TRY(role ? td_request_check_tensor_parameter(role, tensor ? tensor : "", &parameter, error)
                        : td_request_set_parameter(&call->request, &parameter, error));
    }
    return TD_OK;
}

static td_code read_wanted(td_call *call, const json_t *root, td_error *error)
{
    bool binary = false;
    TD_TRY(read_flag(root, "binary_data_output", &binary, error));
    memset(call->binary_outputs, binary, sizeof call->binary_outputs);

    td_infer_request *request = &call->request;
    const json_t *outputs = td_json_optional(root, "outputs");
    request->wanted_count = json_array_size(outputs);
    if ((outputs && !json_is_array(outputs)) || request->wanted_count > TD_MAX_TENSORS)
        return td_fail(error, TD_INVALID_ARGUMENT, "'outputs' must be a list of up to %d objects",
                       TD_MAX_TENSORS);
    TD_HEAP_TRY(&call->heap, request->wanted, request->wanted_count, error);
    for (size_t i = 0; i < request->wanted_count; i++) {
        const json_t *output = json_array_get(outputs, i);
        TD_TRY(td_json_text(json_object_get(output, "name"), &call->heap, "an output's 'name'",
                            &request->wanted[i], error));
        TD_TRY(read_parameters(call, output, "output", error));
        TD_TRY(read_flag(output, "binary_data", &call->binary_outputs[i], error));
    }
    return TD_OK;
}

static td_code read_request(td_call *call, const json_t *root, td_binary_section binary, td_error *error)
{
    td_infer_request *request = &call->request;
    const json_t *inputs = json_object_get(root, "inputs");
    if (!json_is_array(inputs))
        return td_fail(error, TD_INVALID_ARGUMENT, "the body must be an object with a list 'inputs'");
    if (td_json_optional(root, "id"))
        TD_TRY(td_json_text(td_json_optional(root, "id"), &call->heap, "'id'", &request->id, error));
    TD_TRY(read_parameters(call, root, NULL, error));
    TD_TRY(read_wanted(call, root, error));

    td_tensor *tensors = NULL;
    request->input_count = json_array_size(inputs);
    TD_HEAP_TRY(&call->heap, tensors, request->input_count, error);
    request->inputs = tensors;
    for (size_t i = 0; i < request->input_count; i++) {
        const json_t *input = json_array_get(inputs, i);
        TD_TRY(read_parameters(call, input, "input", error));
        TD_TRY(td_json_tensor_read(input, &binary, &call->heap, &tensors[i], error));
    }
    if (binary.left > 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "%zu bytes after the JSON belong to no input",
                       binary.left);
    return TD_OK;
}

static td_code decode(td_call *call, td_error *error)
{
    if (call->method != TD_MODEL_INFER)
        return TD_OK;
    const uint8_t *body = call->body.bytes + call->body_start;
    const size_t size = call->body.size - call->body_start;
    const size_t json_size = call->json_bytes < 0 ? size : (size_t)call->json_bytes;
    if (json_size > size)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "Inference-Header-Content-Length is %zu, but the body has only %zu bytes", json_size,
                       size);
    const int limit_mib = call->service->options->max_json_mib;
    if (json_size > TD_MIB(limit_mib))
        return td_fail(error, TD_RESOURCE_EXHAUSTED,
                       "the JSON is over the limit of %d MiB (max_json_mib); send tensors as binary data",
                       limit_mib);

    json_t *root = NULL;
    TD_TRY(td_json_parse(body, json_size, TD_MIB(limit_mib), &root, error));
    const td_code code =
        read_request(call, root, (td_binary_section){body + json_size, size - json_size}, error);
    json_decref(root);
    if (json_size == size)
        td_buffer_free(&call->body);
    return code;
}

static json_t *describe_tensors(const td_tensor *tensors, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list = td_json_with_item(list, td_json_tensor_describe(&tensors[i]));
    return list;
}

static json_t *describe_properties(const td_model_info *info)
{
    json_t *object = json_object();
    for (size_t i = 0; i < info->property_count; i++)
        object = td_json_with_member(object, info->properties[i].name, json_string(info->properties[i].text));
    return object;
}

static td_code encode_model_info(td_call *call, td_error *error)
{
    td_model_info info;
    TD_TRY(td_call_model_info(call, &info, error));
    json_t *object = json_pack(
        "{ss s[s] ss so so so}", "name", info.name, "versions", TD_MODEL_VERSION, "platform", info.kind,
        "inputs", describe_tensors(info.inputs, info.input_count), "outputs",
        describe_tensors(info.outputs, info.output_count), "properties", describe_properties(&info));
    return td_json_write(object, &call->reply, error);
}

static td_code encode_index(td_call *call, td_error *error)
{
    const td_catalog *catalog = call->catalog;
    json_t *list = json_array();
    for (size_t i = 0; i < catalog->model_count; i++)
        list = td_json_with_item(list, json_pack("{ss ss ss}", "name", catalog->models[i]->name, "version",
                                                 TD_MODEL_VERSION, "state", td_call_model_state(call)));
    return td_json_write(list, &call->reply, error);
}

static td_code write_text(td_buffer *out, const char *text, td_error *error)
{
    return td_buffer_append(out, text, strlen(text)) ? TD_OK : td_fail_memory(error);
}

static td_code write_output(const td_tensor *tensor, bool binary, td_buffer *out, td_error *error)
{
    TD_TRY(td_json_print(out, error, "{\"name\":%s,\"datatype\":%s,\"shape\":[", tensor->name,
                         td_dtype_name(tensor->dtype)));
    for (int i = 0; i < tensor->rank; i++)
        TD_TRY(td_json_print(out, error, i ? ",%jd" : "%jd", (intmax_t)tensor->shape[i]));
    if (binary)
        return td_json_print(out, error, "],\"parameters\":{\"binary_data_size\":%jd}}",
                             (intmax_t)td_tensor_bytes(tensor));
    TD_TRY(write_text(out, "],\"data\":", error));
    TD_TRY(td_json_tensor_write_data(tensor, out, error));
    return write_text(out, "}", error);
}

/* Writes the reply's JSON up to its first output. */
static td_code write_preamble(const td_infer_reply *reply, td_buffer *out, td_error *error)
{
    TD_TRY(
        td_json_print(out, error, "{\"model_name\":%s,\"model_version\":%s", reply->model, TD_MODEL_VERSION));
    if (reply->id)
        TD_TRY(td_json_print(out, error, ",\"id\":%s", reply->id));
    TD_TRY(write_text(out, ",\"parameters\":{", error));
    for (size_t i = 0; i < reply->parameter_count; i++) {
        const td_parameter *parameter = &reply->parameters[i];
        TD_TRY(td_json_print(out, error, i ? ",%s:" : "%s:", parameter->name));
        TD_TRY(parameter->text ? td_json_print(out, error, "%s", parameter->text)
                               : td_json_print(out, error, "%jd", (intmax_t)parameter->number));
    }
    return write_text(out, "},\"outputs\":[", error);
}

static td_code encode_inference(td_call *call, td_error *error)
{
    enum { USUAL_JSON_BYTES = 768 }; /* saves growing the buffer from nothing, by doubling */
    td_buffer *out = &call->reply;
    if (!td_buffer_reserve(out, USUAL_JSON_BYTES))
        return td_fail_memory(error);
    td_infer_reply reply;
    TD_TRY(td_call_infer_reply(call, &reply, error));
    TD_TRY(write_preamble(&reply, out, error));
    for (size_t i = 0; i < reply.output_count; i++) {
        TD_TRY(write_text(out, i ? "," : "", error));
        TD_TRY(write_output(&reply.outputs[i], call->binary_outputs[i], out, error));
    }
    TD_TRY(write_text(out, "]}", error));

    const size_t json_size = out->size;
    for (size_t i = 0; i < reply.output_count; i++) {
        if (!call->binary_outputs[i])
            continue;
        call->json_bytes = (int64_t)json_size;
        call->content_type = "application/octet-stream";
        if (!td_buffer_lend(out, reply.outputs[i].data, td_tensor_bytes(&reply.outputs[i])))
            return td_fail_memory(error);
    }
    return TD_OK;
}

static td_code encode(td_call *call, td_error *error)
{
    call->content_type = "application/json";
    Inference__ConfigReply config;
    Inference__StatisticsReply statistics;
    switch (call->method) {
    case TD_METRICS:
        return td_prometheus_encode(call, error);
    case TD_MODEL_CONFIG:
        TD_TRY(td_triton_config(call, &config, error));
        return td_json_write(td_message_json(&config.config->base), &call->reply, error);
    case TD_MODEL_STATISTICS:
        TD_TRY(td_triton_statistics(call, &statistics, error));
        return td_json_write(td_message_json(&statistics.base), &call->reply, error);
    case TD_SERVER_LIVE:
        return write_text(&call->reply, "{\"live\":true}", error);
    case TD_SERVER_METADATA:
        return td_json_write(json_pack("{ss ss s[sss]}", "name", PACKAGE_NAME, "version", PACKAGE_VERSION,
                                       "extensions", TD_EXTENSIONS),
                             &call->reply, error);
    case TD_REPOSITORY_INDEX:
        return encode_index(call, error);
    case TD_MODEL_METADATA:
        return encode_model_info(call, error);
    case TD_MODEL_INFER:
        return encode_inference(call, error);
    default:
        return call->ready ? write_text(&call->reply, "{\"ready\":true}", error) : td_fail_draining(error);
    }
}

const td_adapter td_rest_adapter = {route, decode, encode};
