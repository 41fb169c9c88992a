#include "server/http/upload.h"

#include <arpa/inet.h>
#include <string.h>

#include "src/io/gzip.h"

enum {
    MAX_QUERY_BYTES = 16 << 10, /* the limit for a request with no event, which is not charged */
    CREDIT_BYTES = 16 << 20,    /* how far a body is charged ahead of what has arrived */
};

td_code td_compression_from_name(const char *name, td_compression *compression, td_error *error)
{
    static const char *const names[] = {
        [TD_UNCOMPRESSED] = "identity", [TD_GZIP] = "gzip", [TD_DEFLATE] = "deflate"};
    for (*compression = TD_UNCOMPRESSED; *compression < TD_COUNT(names); ++*compression)
        if (!name || strcasecmp(name, names[*compression]) == 0)
            return TD_OK;
    return td_fail(error, TD_UNIMPLEMENTED, "the encoding '%.40s' is not supported; gzip and deflate are",
                   name);
}

typedef struct {
    size_t bytes;
    const char *key;
} limit;

static limit limit_of(const td_call *call, bool inflated)
{
    const td_options *options = call->service->options;
    if (call->method != TD_MODEL_INFER)
        return (limit){MAX_QUERY_BYTES};
    return inflated ? (limit){TD_MIB(options->max_inflated_mib), "max_inflated_mib"}
                    : (limit){TD_MIB(options->max_request_mib), "max_request_mib"};
}

static td_code check_size(limit most, size_t size, td_error *error)
{
    if (size <= most.bytes)
        return TD_OK;
    if (!most.key)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "a request with no event may have %zu KiB",
                       most.bytes >> 10);
    return td_fail(error, TD_RESOURCE_EXHAUSTED, "the request is over the limit of %zu MiB (%s)",
                   most.bytes >> 20, most.key);
}

/* Whether the message's large inputs go straight to the heap, so that `call->body` has only the rest. */
static bool diverts(const td_upload *upload, const td_call *call)
{
    return upload->is_protobuf && call->method == TD_MODEL_INFER && upload->compression == TD_UNCOMPRESSED &&
           upload->message_size >= TD_MIN_DIVERTED_BYTES;
}

/* Checks, charges and allocates for a body of `size` bytes in all, after the padding. */
static td_code make_room(const td_upload *upload, td_call *call, size_t size, td_error *error)
{
    TD_TRY(check_size(limit_of(call, false), size, error));
    TD_TRY(td_call_reserve(call, size, error));
    if (!diverts(upload, call) && !td_buffer_reserve(&call->body, call->body_start + size - call->body.size))
        return td_fail_memory(error);
    call->body.size = TD_MAX(call->body.size, call->body_start);
    return TD_OK;
}

/* Refuses a body by its declared size if that would not fit. Otherwise only CREDIT_BYTES stay charged, so
 * that a client that declares much and sends nothing cannot keep others out. */
static td_code declare(td_upload *upload, td_call *call, size_t size, td_error *error)
{
    upload->message_size = size;
    const td_code code = make_room(upload, call, size, error);
    td_call_unreserve(call, code == TD_OK ? CREDIT_BYTES : 0);
    return code;
}

/* Binary tensors after JSON are used where they lie, so such a body goes in pinned memory. All other tensors
 * are decoded into the call's heap, which is pinned instead. */
static td_slab *slab_for_plain_body(const td_call *call)
{
    return call->json_bytes >= 0 ? call->heap.slab : NULL;
}

td_code td_upload_begin(td_upload *upload, td_call *call, size_t size, td_error *error)
{
    call->body.slab = upload->compression == TD_UNCOMPRESSED ? slab_for_plain_body(call) : NULL;
    return declare(upload, call, upload->framed ? size - TD_MIN(size, TD_GRPC_PREFIX) : size, error);
}

static td_code read_prefix(td_upload *upload, td_call *call, td_error *error)
{
    uint32_t length = 0;
    memcpy(&length, upload->prefix + 1, sizeof length);
    upload->message_size = ntohl(length); /* even if the message is refused, a stream must skip it */
    const uint8_t compressed = upload->prefix[0];
    if (compressed > 1)
        return td_fail(error, TD_INVALID_ARGUMENT, "the body does not start with a gRPC frame");
    if (compressed && upload->compression == TD_UNCOMPRESSED)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "the message is compressed, but grpc-encoding does not say how");
    if (!compressed)
        upload->compression = TD_UNCOMPRESSED;
    return declare(upload, call, upload->message_size, error);
}

td_code td_upload_add(td_upload *upload, td_call *call, const uint8_t *bytes, size_t size, td_error *error)
{
    for (; upload->framed && upload->prefix_size < TD_GRPC_PREFIX && size > 0; size--) {
        upload->prefix[upload->prefix_size++] = *bytes++;
        if (upload->prefix_size == TD_GRPC_PREFIX)
            TD_TRY(read_prefix(upload, call, error));
    }
    if (size == 0)
        return TD_OK;
    const size_t total = upload->arrived += size;
    if ((upload->framed || diverts(upload, call)) && total > upload->message_size)
        return td_fail(error, TD_INVALID_ARGUMENT, "a call takes one gRPC message, but more followed it");
    TD_TRY(make_room(upload, call, TD_MAX(total, TD_MIN(upload->message_size, total + CREDIT_BYTES)), error));
    const bool kept = diverts(upload, call) ? td_diversion_add(&upload->diversion, call, bytes, size,
                                                               upload->message_size - total)
                                            : td_buffer_append(&call->body, bytes, size);
    return kept ? TD_OK : td_fail_memory(error);
}

uint8_t *td_upload_space(const td_upload *upload, size_t *size)
{
    *size = upload->diversion.field_left;
    return upload->diversion.target;
}

typedef struct {
    td_call *call;
    td_error *error;
} charge;

/* The compressed body and the room for its inflated form are both in memory, so both are charged. */
static bool charge_for_room(void *context, size_t room)
{
    const charge *to = context;
    return td_call_reserve(to->call, to->call->body.size + room, to->error) == TD_OK;
}

static td_code inflate_body(td_compression compression, td_call *call, td_buffer *out, td_error *error)
{
    if (!td_buffer_reserve(out, call->body_start))
        return td_fail_memory(error);
    out->size = call->body_start;
    const limit most = limit_of(call, true);
    const td_inflation packed = {.bytes = call->body.bytes + call->body_start,
                                 .size = call->body.size - call->body_start,
                                 .is_zlib = compression == TD_DEFLATE,
                                 .limit = most.bytes,
                                 .may_use = charge_for_room,
                                 .context = &(charge){call, error}};
    switch (td_inflate(&packed, out)) {
    case TD_INFLATE_DONE:
        return TD_OK;
    case TD_INFLATE_OVER_LIMIT:
        return check_size(most, most.bytes + 1, error);
    case TD_INFLATE_REFUSED:
        return error->code;
    case TD_INFLATE_NO_MEMORY:
        return td_fail_memory(error);
    default:
        return td_fail(error, TD_INVALID_ARGUMENT, "the compressed body is damaged or cut short");
    }
}

td_code td_upload_end(const td_upload *upload, td_call *call, td_error *error)
{
    const size_t size = upload->arrived;
    if (upload->framed && (upload->prefix_size < TD_GRPC_PREFIX || size < upload->message_size))
        return td_fail(error, TD_INVALID_ARGUMENT, "the gRPC message is missing or cut short");
    if (upload->compression == TD_UNCOMPRESSED || size == 0)
        return TD_OK;

    td_buffer plain = {.slab = slab_for_plain_body(call)};
    const td_code code = inflate_body(upload->compression, call, &plain, error);
    td_buffer_free(&call->body);
    call->body = plain;
    td_call_unreserve(call, plain.size); /* the room was only a guess, and may have been far too much */
    return code;
}
