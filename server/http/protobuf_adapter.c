#include "config.h"

#include "server/http/protobuf_adapter.h"

#include <stdio.h>

#include "proto/health.pb-c.h"
#include "proto/status.h"
#include "server/http/extensions.h"
#include "server/http/reflection.h"

#define HEALTH_PATH "/grpc.health.v1.Health/"

static const struct {
    const char *path;
    td_method method;
    bool is_streamed;
} routes[] = {
    {TD_WIRE_PATH "ModelInfer", TD_MODEL_INFER},
    {TD_WIRE_PATH "ModelStreamInfer", TD_MODEL_INFER, true},
    {TD_WIRE_PATH "ServerLive", TD_SERVER_LIVE},
    {TD_WIRE_PATH "ServerReady", TD_SERVER_READY},
    {TD_WIRE_PATH "ServerMetadata", TD_SERVER_METADATA},
    {TD_WIRE_PATH "RepositoryIndex", TD_REPOSITORY_INDEX},
    {TD_WIRE_PATH "ModelReady", TD_MODEL_READY},
    {TD_WIRE_PATH "ModelMetadata", TD_MODEL_METADATA},
    {TD_WIRE_PATH "ModelConfig", TD_MODEL_CONFIG},
    {TD_WIRE_PATH "ModelStatistics", TD_MODEL_STATISTICS},
    {HEALTH_PATH "Check", TD_HEALTH_CHECK},
    {"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", TD_REFLECTION, true},
    {"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", TD_REFLECTION, true},
};

bool td_is_protobuf_path(const char *path)
{
    return strncmp(path, TD_WIRE_PATH, strlen(TD_WIRE_PATH)) == 0 ||
           strncmp(path, HEALTH_PATH, strlen(HEALTH_PATH)) == 0;
}

static td_code route(td_call *call, const char *path, bool *posted, td_error *error)
{
    *posted = true;
    for (size_t i = 0; i < TD_COUNT(routes); i++) {
        if (strcmp(path, routes[i].path) == 0) {
            call->method = routes[i].method;
            call->is_streamed = routes[i].is_streamed;
            return TD_OK;
        }
    }
    return td_fail(error, TD_UNIMPLEMENTED, "the method '%.200s' is not implemented", path);
}

static td_code decode_model_name(td_call *call, td_error *error)
{
    td_heap *heap = &call->heap;
    const Inference__ModelName *message =
        td_wire_unpack(&inference__model_name__descriptor, &call->body, heap, error);
    if (!message)
        return error->code;
    TD_TRY(td_wire_text(heap, message->name, "the model's name", &call->request.model, error));
    return td_wire_text(heap, message->version, "the model's version", &call->request.version, error);
}

static td_code decode(td_call *call, td_error *error)
{
    switch (call->method) {
    case TD_MODEL_INFER:
        TD_TRY(td_request_decode(&call->body, &call->diverted, &call->heap, &call->request, error));
        td_buffer_free(&call->body);
        return TD_OK;
    case TD_MODEL_READY:
    case TD_MODEL_METADATA:
    case TD_MODEL_CONFIG:
    case TD_MODEL_STATISTICS:
    case TD_HEALTH_CHECK: /* whose request has the same layout */
        return decode_model_name(call, error);
    case TD_REFLECTION:
        return td_reflection_decode(call, error);
    default:
        return td_wire_unpack(&inference__empty__descriptor, &call->body, &call->heap, error) ? TD_OK
                                                                                              : error->code;
    }
}

static td_code encode_flag(td_call *call, bool value, td_error *error)
{
    Inference__Flag message = INFERENCE__FLAG__INIT;
    message.value = value;
    return td_wire_pack(&message.base, &call->reply, error);
}

static td_code encode_health(td_call *call, td_error *error)
{
    Grpc__Health__V1__HealthCheckResponse message = GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__INIT;
    message.status = call->ready ? GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__SERVING
                                 : GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__NOT_SERVING;
    return td_wire_pack(&message.base, &call->reply, error);
}

static td_code encode_server_info(td_call *call, td_error *error)
{
    char *extensions[] = {TD_EXTENSIONS};
    Inference__ServerInfo message = INFERENCE__SERVER_INFO__INIT;
    message.name = PACKAGE_NAME;
    message.version = PACKAGE_VERSION;
    message.extensions = extensions;
    message.n_extensions = TD_COUNT(extensions);
    return td_wire_pack(&message.base, &call->reply, error);
}

/* Packs one message for each model. In protobuf, messages laid end to end read as one with all their
 * entries. */
static td_code encode_index(td_call *call, td_error *error)
{
    const td_catalog *catalog = call->catalog;
    for (size_t i = 0; i < catalog->model_count; i++) {
        Inference__IndexEntry entry = INFERENCE__INDEX_ENTRY__INIT, *entries[] = {&entry};
        entry.name = td_wire_bytes(catalog->models[i]->name);
        entry.version = TD_MODEL_VERSION;
        entry.state = (char *)td_call_model_state(call);
        Inference__Index message = INFERENCE__INDEX__INIT;
        message.models = entries;
        message.n_models = TD_COUNT(entries);
        TD_TRY(td_wire_pack(&message.base, &call->reply, error));
    }
    return TD_OK;
}

static td_code encode(td_call *call, td_error *error)
{
    call->content_type = TD_WIRE_CONTENT_TYPE;
    td_model_info info;
    td_infer_reply reply;
    Inference__ConfigReply config;
    Inference__StatisticsReply statistics;
    switch (call->method) {
    case TD_HEALTH_CHECK:
        return encode_health(call, error);
    case TD_MODEL_CONFIG:
        TD_TRY(td_triton_config(call, &config, error));
        return td_wire_pack(&config.base, &call->reply, error);
    case TD_MODEL_STATISTICS:
        TD_TRY(td_triton_statistics(call, &statistics, error));
        return td_wire_pack(&statistics.base, &call->reply, error);
    case TD_SERVER_METADATA:
        return encode_server_info(call, error);
    case TD_REPOSITORY_INDEX:
        return encode_index(call, error);
    case TD_MODEL_METADATA:
        TD_TRY(td_call_model_info(call, &info, error));
        return td_model_info_encode(&info, &call->heap, &call->reply, error);
    case TD_MODEL_INFER:
        TD_TRY(td_call_infer_reply(call, &reply, error));
        return call->is_streamed ? td_stream_reply_encode(&reply, NULL, &call->heap, &call->reply, error)
                                 : td_reply_encode(&reply, &call->heap, &call->reply, error);
    case TD_REFLECTION:
        return td_reflection_encode(call, error);
    default:
        return encode_flag(call, call->method == TD_SERVER_LIVE || call->ready, error);
    }
}

td_code td_protobuf_encode_failure(td_call *call, const td_error *failure, td_error *error)
{
    char text[sizeof failure->message + 32];
    snprintf(text, sizeof text, "%s: %s", td_status_name(failure->code), failure->message);
    td_heap scratch = {.budget = TD_MIB(1)}; /* the call's own heap may be what ran out */
    const td_infer_reply reply = {call->request.model, call->request.id};
    const td_code code = td_stream_reply_encode(&reply, text, &scratch, &call->reply, error);
    td_heap_free(&scratch);
    return code;
}

const td_adapter td_protobuf_adapter = {route, decode, encode};
