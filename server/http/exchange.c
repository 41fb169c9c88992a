#include "server/http/exchange.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <xxhash.h>

#include "proto/status.h"
#include "proto/wire.h"
#include "server/http/pieces.h"
#include "server/http/protobuf_adapter.h"
#include "server/http/rest_adapter.h"
#include "server/json.h"
#include "server/telemetry/metrics.h"

enum {
    HEAP_SLACK_MIB = 1,   /* added to max_decoded_mib, for a call's names and messages */
    TENSOR_ALIGNMENT = 8, /* bytes: the size of the widest datatype */
    /* Closing on a client that is still sending loses the status, so a refused body is read and dropped, if
     * it is within this much of the limit. */
    MAX_EXCESS_MIB = 128,
};

static td_code route(td_exchange *exchange)
{
    const char *verb = exchange->headers.verb, *path = exchange->headers.path;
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

static bool is_public(const td_call *call)
{
    return call->method == TD_SERVER_LIVE || call->method == TD_SERVER_READY ||
           call->method == TD_HEALTH_CHECK ||
           (call->method == TD_METRICS && call->service->options->public_metrics);
}

/* Leaves `*token_line` alone unless the client has a good token. */
static td_code authenticate(td_exchange *exchange, size_t *token_line)
{
    const td_service *service = exchange->call.service;
    const td_headers *headers = &exchange->headers;
    const char *authorization = headers->values[TD_AUTHORIZATION];
    if (is_public(&exchange->call))
        return TD_OK;
    if (headers->is_trusted) {
        size_t line = 0; /* a good token still earns its own share of the queue */
        if (service->tokens && authorization &&
            td_tokens_check(service->tokens, authorization, &line, &(td_error){0}) == TD_OK)
            *token_line = line;
        return TD_OK;
    }
    if (service->tokens)
        return td_tokens_check(service->tokens, authorization, token_line, &exchange->error);
    if (service->options->trusted_peers.count > 0)
        return td_fail(&exchange->error, TD_UNAUTHENTICATED,
                       "the address %s is not one of the server's trusted_peers", headers->peer);
    return TD_OK;
}

static td_code identify_client(td_exchange *exchange)
{
    td_call *call = &exchange->call;
    size_t token_line = 0;
    TD_TRY(authenticate(exchange, &token_line));
    const char *address = td_headers_client(&exchange->headers);
    call->job.client = XXH3_64bits_withSeed(address, strlen(address), token_line);
    const char *path = exchange->headers.path;
    call->job.sender = XXH3_64bits_withSeed(path, strlen(path), call->job.client);
    return TD_OK;
}

static td_code check_encoding(td_exchange *exchange)
{
    const td_headers *headers = &exchange->headers;
    td_upload *upload = &exchange->upload;
    if (exchange->adapter == &td_protobuf_adapter && !upload->framed &&
        !td_headers_have_type(headers, TD_WIRE_CONTENT_TYPE))
        td_error_set(&exchange->error, TD_INVALID_ARGUMENT,
                     "Content-Type must be " TD_WIRE_CONTENT_TYPE " or " TD_GRPC_TYPE);
    else if (td_compression_from_name(
                 headers->values[upload->framed ? TD_GRPC_ENCODING : TD_CONTENT_ENCODING],
                 &upload->compression, &exchange->error) == TD_OK)
        return TD_OK;
    exchange->http_status = MHD_HTTP_UNSUPPORTED_MEDIA_TYPE;
    return exchange->error.code;
}

static td_code read_headers(td_exchange *exchange, size_t body_size)
{
    td_call *call = &exchange->call;
    td_error *error = &exchange->error;
    if (exchange->headers.is_oversize) {
        exchange->http_status = MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE;
        return td_fail(error, TD_RESOURCE_EXHAUSTED,
                       "the headers are over the limit of %d KiB (connection_kib)",
                       call->service->options->connection_kib);
    }
    TD_TRY(route(exchange));
    if (call->is_streamed && !(exchange->headers.is_multiplexed && exchange->upload.framed))
        return td_fail(error, TD_UNIMPLEMENTED,
                       "%s streams, so it needs gRPC over HTTP/2, from any proxy too",
                       exchange->headers.path);
    if (call->method != TD_MODEL_INFER && call->service->traffic->draining)
        call->ready = false;
    TD_TRY(identify_client(exchange));
    TD_TRY(check_encoding(exchange));
    int64_t timeout_us = 0;
    TD_TRY(td_headers_timeout(&exchange->headers, &timeout_us, error));
    if (timeout_us >= 0)
        td_call_limit_time(call, timeout_us);
    if (call->method == TD_MODEL_INFER && !call->ready)
        return td_fail_draining(error);
    if (exchange->adapter == &td_rest_adapter)
        TD_TRY(td_headers_json_length(&exchange->headers, &call->json_bytes, error));
    if (call->json_bytes > 0)
        call->body_start = (size_t)(TD_ROUND_UP(call->json_bytes, TENSOR_ALIGNMENT) - call->json_bytes);
    exchange->is_admitted = true;
    return td_upload_begin(&exchange->upload, call, call->is_streamed ? 0 : body_size, error);
}

static bool is_worth_reading(const td_exchange *exchange, size_t size)
{
    return size <= TD_MIB(exchange->call.service->options->max_request_mib + MAX_EXCESS_MIB);
}

bool td_exchange_begin(td_exchange *exchange, const td_service *service, bool takes_events)
{
    td_call *call = &exchange->call;
    call->service = service;
    call->ready = exchange->is_open = takes_events && td_queue_ready(service->queue);
    service->traffic->open += exchange->is_open;
    call->began_us = td_now_us();
    call->heap.budget = TD_MIB(service->options->max_decoded_mib + HEAP_SLACK_MIB);
    call->heap.slab = td_repository_pinned(service->repository);
    call->json_bytes = -1;
    call->job.deadline_us = TD_NEVER;

    const td_headers *headers = &exchange->headers;
    exchange->upload.framed =
        td_headers_have_type(headers, TD_GRPC_TYPE) || td_headers_have_type(headers, TD_GRPC_TYPE "+proto");
    exchange->adapter = exchange->upload.framed || td_is_protobuf_path(headers->path) ? &td_protobuf_adapter
                                                                                      : &td_rest_adapter;
    exchange->upload.is_protobuf = exchange->adapter == &td_protobuf_adapter;
    const char *length = headers->values[TD_CONTENT_LENGTH]; /* the transport has checked it */
    const size_t body_size = length ? strtoull(length, NULL, 10) : 0;
    if (read_headers(exchange, body_size) == TD_OK)
        return true;
    /* A streaming call's body does not end until it has been answered, and an unknown method may be one. */
    const bool may_stream = call->is_streamed || (exchange->upload.framed && headers->is_multiplexed &&
                                                  exchange->error.code == TD_UNIMPLEMENTED);
    return is_worth_reading(exchange, body_size) && !headers->values[TD_EXPECT] && !may_stream;
}

size_t td_exchange_lacks(const td_exchange *exchange)
{
    const size_t message_size = exchange->received < TD_GRPC_PREFIX ? 0 : exchange->upload.message_size;
    return TD_GRPC_PREFIX + message_size - exchange->received;
}

bool td_exchange_receive(td_exchange *exchange, const char *bytes, size_t size)
{
    td_call *call = &exchange->call;
    exchange->received += size;
    if (exchange->error.code == TD_OK &&
        td_upload_add(&exchange->upload, call, (const uint8_t *)bytes, size, &exchange->error) != TD_OK) {
        td_buffer_free(&call->body);
        td_diversion_drop(&exchange->upload.diversion, call);
        td_call_unreserve(call, 0);
    }
    return is_worth_reading(exchange, exchange->received);
}

/* Returns true if the call's job must be run. */
static bool prepare(td_exchange *exchange)
{
    td_call *call = &exchange->call;
    td_error *error = &exchange->error;
    if (error->code != TD_OK || td_upload_end(&exchange->upload, call, error) != TD_OK)
        return false;
    if (exchange->adapter->decode(call, error) == TD_OK)
        return td_call_check(call, error) == TD_OK && call->method == TD_MODEL_INFER;
    if (call->heap.refused && !call->heap.ran_out)
        td_error_context(error, "max_decoded_mib is %d", call->service->options->max_decoded_mib);
    return false;
}

bool td_exchange_submit(td_exchange *exchange)
{
    td_call *call = &exchange->call;
    const int64_t began_us = td_now_us();
    if (!prepare(exchange))
        return false;
    exchange->times.input_us = td_now_us() - began_us;
    exchange->is_accepted = true;
    call->service->traffic->accepted++;
    return td_repository_submit(call->service->repository, &call->job);
}

bool td_exchange_fails_alone(const td_exchange *exchange)
{
    return exchange->is_admitted && exchange->call.is_streamed && exchange->call.method == TD_MODEL_INFER;
}

/* Leaves room for a gRPC prefix, which `end_frame` fills in. */
static td_code begin_frame(td_buffer *reply, td_error *error)
{
    return td_buffer_append(reply, (uint8_t[TD_GRPC_PREFIX]){0}, TD_GRPC_PREFIX) ? TD_OK
                                                                                 : td_fail_memory(error);
}

static void end_frame(td_buffer *reply)
{
    const uint32_t length = htonl((uint32_t)(td_pieces_size(reply) - TD_GRPC_PREFIX));
    memcpy(reply->bytes + 1, &length, sizeof length);
}

static td_code encode_reply(td_exchange *exchange)
{
    td_call *call = &exchange->call;
    const int64_t began_us = td_now_us();
    call->reply.loans = exchange->can_lend && call->method == TD_MODEL_INFER ? &exchange->loans : NULL;
    if (exchange->upload.framed)
        TD_TRY(begin_frame(&call->reply, &exchange->error));
    TD_TRY(exchange->adapter->encode(call, &exchange->error));
    if (exchange->upload.framed)
        end_frame(&call->reply);
    exchange->times.output_us = td_now_us() - began_us;
    return TD_OK;
}

static td_code encode_lone_failure(td_exchange *exchange, td_error *error)
{
    TD_TRY(begin_frame(&exchange->call.reply, error));
    TD_TRY(td_protobuf_encode_failure(&exchange->call, &exchange->error, error));
    end_frame(&exchange->call.reply);
    return TD_OK;
}

/* One body serves both protocols: REST clients read "error", and Connect clients "code" and "message". */
static bool encode_error(td_exchange *exchange)
{
    td_call *call = &exchange->call;
    td_error *error = &exchange->error, unreportable;
    if (td_error_is_memory(error)) /* the request is not at fault, so it is worth retrying */
        error->code = TD_UNAVAILABLE;
    td_text_clean(error->message);
    td_text_clean(error->tensor); /* a long name may have been cut in the middle of a character */
    td_buffer_free(&call->reply);
    td_call_unreserve(call, 0);
    exchange->loans.count = 0;
    call->json_bytes = -1;
    call->content_type = "application/json";
    if (td_exchange_fails_alone(exchange))
        return encode_lone_failure(exchange, &unreportable) == TD_OK;
    return exchange->upload.framed ||
           td_json_write(json_pack("{ss ss ss}", "error", error->message, "code", td_status_name(error->code),
                                   "message", error->message),
                         &call->reply, &unreportable) == TD_OK;
}

static unsigned http_status_of(const td_exchange *exchange)
{
    const td_error *error = &exchange->error;
    if (error->code == TD_OK)
        return MHD_HTTP_OK;
    if (!exchange->upload.framed)
        return exchange->http_status ? exchange->http_status : td_status_to_http(error->code);
    /* gRPC carries its status in a header, and normally says 200. A 503 lets HAProxy try another daemon,
     * which is safe unless the event may be what brought a device down. */
    const bool harmless = strncmp(error->message, TD_DEVICE_LOST, strlen(TD_DEVICE_LOST)) != 0;
    return error->code == TD_UNAVAILABLE && harmless && td_headers_are_proxied(&exchange->headers)
               ? MHD_HTTP_SERVICE_UNAVAILABLE
               : MHD_HTTP_OK;
}

static void count(td_exchange *exchange)
{
    td_call *call = &exchange->call;
    exchange->counted = true;
    exchange->times.elapsed_us = td_now_us() - call->began_us;
    if (call->method == TD_MODEL_INFER)
        td_metrics_count(call->service->metrics, td_call_model_name(call), exchange->error.code, &call->job,
                         &exchange->times);
    td_log_request(call, &exchange->headers, &exchange->error, exchange->times.elapsed_us, &exchange->id);
}

bool td_exchange_answer(td_exchange *exchange)
{
    td_call *call = &exchange->call;
    td_error *error = &exchange->error;
    if (error->code == TD_OK && call->job.event.error.code != TD_OK)
        *error = call->job.event.error;
    call->json_bytes = -1;
    const bool encoded = (error->code == TD_OK && encode_reply(exchange) == TD_OK &&
                          td_call_reserve_reply(call, error) == TD_OK) ||
                         encode_error(exchange);
    if (exchange->upload.framed)
        call->content_type = TD_GRPC_TYPE;
    exchange->http_status = http_status_of(exchange);
    count(exchange);
    td_call_release(call); /* a slow reader holds only its reply */
    if (exchange->loans.count == 0)
        td_event_release(&call->job.event);
    return encoded;
}

void td_exchange_end(td_exchange *exchange)
{
    if (!exchange->counted) {
        if (exchange->error.code == TD_OK)
            exchange->error = exchange->call.job.event.error;
        if (exchange->error.code == TD_OK)
            td_error_set(&exchange->error, TD_CANCELLED, "the call was closed before the answer");
        count(exchange);
    }
    td_event_release(&exchange->call.job.event);
    td_call_release(&exchange->call);
    td_call_unreserve(&exchange->call, 0);
    td_buffer_free(&exchange->call.reply);
    exchange->call.service->traffic->open -= exchange->is_open;
    exchange->call.service->traffic->accepted -= exchange->is_accepted;
}
