#include "server/exchange.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/status.h"
#include "proto/wire.h"
#include "server/json_tensor.h"
#include "server/log.h"

#define JSON_LENGTH_HEADER "Inference-Header-Content-Length"

enum {
    HEAP_SLACK_MIB = 1, /* for everything in a call but its tensors */
    TENSOR_ALIGNMENT = 8,
    /* Closing on a client that is still sending loses the status, so a refused body is read and dropped, if
     * it is within this much of the limit. */
    MAX_EXCESS_MIB = 128,
};

static const char *header(const td_exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

/* Reads up to `max_digits` digits, and returns what follows; or NULL if there are none, or too many. */
static const char *read_digits(const char *text, size_t max_digits, int64_t *number)
{
    const size_t digits = strspn(text, "0123456789");
    *number = strtoll(text, NULL, 10);
    return digits > 0 && digits <= max_digits ? text + digits : NULL;
}

/* -1 if the header is absent. */
static td_code read_count(td_exchange *exchange, const char *name, size_t max_digits, int64_t *count)
{
    *count = -1;
    const char *text = header(exchange, name);
    const char *end = text ? read_digits(text, max_digits, count) : "";
    if (!end || *end)
        return td_fail(&exchange->error, TD_INVALID_ARGUMENT, "%s must be a whole number of up to %zu digits",
                       name, max_digits);
    return TD_OK;
}

static td_code read_deadline(td_exchange *exchange)
{
    int64_t count = 0;
    TD_TRY(read_count(exchange, TD_WIRE_TIMEOUT_HEADER, 10, &count));
    if (count >= 0)
        td_call_limit_time(&exchange->call, count * TD_US_PER_MS);

    static const char units[] = "HMSmun";
    static const double unit_us[] = {3600e6, 60e6, 1e6, 1e3, 1, 1e-3};
    const char *text = header(exchange, "grpc-timeout");
    if (!text)
        return TD_OK;
    const char *end = read_digits(text, 8, &count);
    const char *unit = end && strlen(end) == 1 ? strchr(units, *end) : NULL;
    if (!unit)
        return td_fail(&exchange->error, TD_INVALID_ARGUMENT,
                       "grpc-timeout must be up to 8 digits and a unit: H, M, S, m, u or n");
    td_call_limit_time(&exchange->call, (int64_t)((double)count * unit_us[unit - units]));
    return TD_OK;
}

static bool is_media_type(const char *given, const char *type)
{
    return given && strcspn(given, "; ") == strlen(type) && strncasecmp(given, type, strlen(type)) == 0;
}

static td_code check_encoding(td_exchange *exchange)
{
    const char *type = header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE);
    const char *encoding = header(exchange, MHD_HTTP_HEADER_CONTENT_ENCODING);
    if (exchange->adapter == &td_protobuf_adapter && !is_media_type(type, TD_WIRE_CONTENT_TYPE))
        td_error_set(&exchange->error, TD_INVALID_ARGUMENT, "Content-Type must be " TD_WIRE_CONTENT_TYPE);
    else if (encoding && strcasecmp(encoding, "identity") != 0)
        td_error_set(&exchange->error, TD_UNIMPLEMENTED, "Content-Encoding '%.40s' is not supported",
                     encoding);
    else
        return TD_OK;
    exchange->http_status = MHD_HTTP_UNSUPPORTED_MEDIA_TYPE;
    return exchange->error.code;
}

static td_code route(td_exchange *exchange, const char *verb, const char *path)
{
    const bool is_protobuf = strncmp(path, TD_WIRE_PATH, strlen(TD_WIRE_PATH)) == 0;
    exchange->adapter = is_protobuf ? &td_protobuf_adapter : &td_rest_adapter;
    bool posted = false;
    TD_TRY(exchange->adapter->route(&exchange->call, path, &posted, &exchange->error));
    const bool reads = strcmp(verb, MHD_HTTP_METHOD_GET) == 0 || strcmp(verb, MHD_HTTP_METHOD_HEAD) == 0;
    if (strcmp(verb, MHD_HTTP_METHOD_POST) == 0 || (reads && !posted))
        return TD_OK;
    exchange->http_status = MHD_HTTP_METHOD_NOT_ALLOWED;
    exchange->allowed_verbs = posted ? "POST" : "GET, HEAD, POST";
    return td_fail(&exchange->error, TD_UNIMPLEMENTED, "%.200s takes %s, not %.20s", path,
                   exchange->allowed_verbs, verb);
}

static td_code check_size(td_exchange *exchange, size_t size)
{
    const int limit_mib = exchange->call.service->options->max_request_mib;
    if (size > TD_MIB(limit_mib))
        return td_fail(&exchange->error, TD_RESOURCE_EXHAUSTED,
                       "the request is over the limit of %d MiB (max_request_mib)", limit_mib);
    return TD_OK;
}

static bool is_worth_reading(const td_exchange *exchange, size_t size)
{
    return size <= TD_MIB(exchange->call.service->options->max_request_mib + MAX_EXCESS_MIB);
}

static td_code read_headers(td_exchange *exchange, const char *verb, const char *path, size_t body_size)
{
    td_call *call = &exchange->call;
    TD_TRY(route(exchange, verb, path));
    TD_TRY(check_encoding(exchange));
    TD_TRY(check_size(exchange, body_size));
    TD_TRY(read_deadline(exchange));
    if (call->method == TD_MODEL_INFER && !call->ready)
        return td_fail_draining(&exchange->error);
    if (exchange->adapter == &td_rest_adapter)
        TD_TRY(read_count(exchange, JSON_LENGTH_HEADER, 10, &call->json_bytes));
    if (call->json_bytes > 0)
        call->body_start = (size_t)(TD_ROUND_UP(call->json_bytes, TENSOR_ALIGNMENT) - call->json_bytes);
    if (!td_buffer_reserve(&call->body, call->body_start + body_size))
        return td_fail_memory(&exchange->error);
    call->body.size = call->body_start;
    return TD_OK;
}

bool td_exchange_begin(td_exchange *exchange, const td_service *service, struct MHD_Connection *connection,
                       const char *verb, const char *path, bool ready)
{
    exchange->connection = connection;
    td_call *call = &exchange->call;
    call->service = service;
    call->ready = ready;
    call->began_us = td_now_us();
    call->heap.budget = TD_MIB(service->options->max_request_mib + HEAP_SLACK_MIB);
    call->json_bytes = -1;
    call->job.deadline_us = TD_NEVER;

    const char *length = header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH); /* libmicrohttpd has checked it */
    const size_t body_size = length ? strtoull(length, NULL, 10) : 0;
    return read_headers(exchange, verb, path, body_size) == TD_OK ||
           (is_worth_reading(exchange, body_size) && !header(exchange, MHD_HTTP_HEADER_EXPECT));
}

bool td_exchange_receive(td_exchange *exchange, const char *bytes, size_t size)
{
    exchange->received += size;
    if (exchange->error.code == TD_OK && check_size(exchange, exchange->received) == TD_OK &&
        !td_buffer_append(&exchange->call.body, bytes, size))
        (void)td_fail_memory(&exchange->error);
    if (exchange->error.code != TD_OK)
        td_buffer_free(&exchange->call.body);
    return is_worth_reading(exchange, exchange->received);
}

bool td_exchange_prepare(td_exchange *exchange)
{
    td_call *call = &exchange->call;
    td_error *error = &exchange->error;
    return error->code == TD_OK && exchange->adapter->decode(call, error) == TD_OK &&
           td_call_check(call, error) == TD_OK && call->method == TD_MODEL_INFER;
}

static bool add_number(struct MHD_Response *response, const char *name, int64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, number);
    return MHD_add_response_header(response, name, text) == MHD_YES;
}

static bool add_error_headers(const td_exchange *exchange, struct MHD_Response *response)
{
    char encoded[3 * sizeof exchange->error.message], *end = encoded;
    for (const uint8_t *at = (const uint8_t *)exchange->error.message; *at; at++)
        end += snprintf(end, sizeof "%FF", *at > '~' || *at == '%' ? "%%%02X" : "%c", *at);
    return add_number(response, TD_GRPC_STATUS_HEADER, exchange->error.code) &&
           MHD_add_response_header(response, TD_GRPC_MESSAGE_HEADER, encoded) == MHD_YES &&
           (!exchange->allowed_verbs ||
            MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, exchange->allowed_verbs) == MHD_YES);
}

/* One body serves both protocols: REST clients read "error", and Connect clients "code" and "message". */
static td_code encode_error(td_exchange *exchange)
{
    td_call *call = &exchange->call;
    td_error *error = &exchange->error, unreportable;
    td_text_clean(error->message);
    if (error->code == TD_INTERNAL)
        td_log("an event for model '%s' failed: %s", call->model ? call->model->name : "", error->message);
    call->reply.size = 0;
    call->json_bytes = -1;
    call->content_type = "application/json";
    return td_json_write(json_pack("{ss ss ss}", "error", error->message, "code", td_status_name(error->code),
                                   "message", error->message),
                         &call->reply, &unreportable);
}

enum MHD_Result td_exchange_respond(td_exchange *exchange)
{
    td_call *call = &exchange->call;
    td_error *error = &exchange->error;
    if (error->code == TD_OK && call->job.event.error.code != TD_OK)
        *error = call->job.event.error;
    call->json_bytes = -1;
    const bool failed = error->code != TD_OK || exchange->adapter->encode(call, error) != TD_OK;
    if (failed && encode_error(exchange) != TD_OK)
        return MHD_NO;

    struct MHD_Response *response =
        MHD_create_response_from_buffer(call->reply.size, call->reply.bytes, MHD_RESPMEM_MUST_FREE);
    if (!response)
        return MHD_NO;
    call->reply = (td_buffer){0};
    td_call_release(call); /* a slow reader holds only its reply */

    unsigned status = MHD_HTTP_OK;
    if (failed)
        status = exchange->http_status ? exchange->http_status : td_status_to_http(error->code);
    const bool queued =
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, call->content_type) == MHD_YES &&
        (call->json_bytes < 0 || add_number(response, JSON_LENGTH_HEADER, call->json_bytes)) &&
        (!failed || add_error_headers(exchange, response)) &&
        MHD_queue_response(exchange->connection, status, response) == MHD_YES;
    MHD_destroy_response(response);
    return queued ? MHD_YES : MHD_NO;
}
