/* Linked into a daemon, this holds any libmicrohttpd to the rule of 0.9.72, which AlmaLinux 9 has: a response
 * loses its trailers unless its size is unknown and it has no header "Connection". */
#include <microhttpd.h>
#include <stdbool.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names */
__typeof__(MHD_create_response_from_callback) __real_MHD_create_response_from_callback,
    __wrap_MHD_create_response_from_callback;
__typeof__(MHD_queue_response) __real_MHD_queue_response, __wrap_MHD_queue_response;

static _Thread_local bool size_is_unknown; /* of the response that this thread is making */

struct MHD_Response *__wrap_MHD_create_response_from_callback(uint64_t size, size_t block_size,
                                                              MHD_ContentReaderCallback read, void *context,
                                                              MHD_ContentReaderFreeCallback release)
{
    size_is_unknown = size == MHD_SIZE_UNKNOWN;
    return __real_MHD_create_response_from_callback(size, block_size, read, context, release);
}

static enum MHD_Result find_trailer(void *found, enum MHD_ValueKind kind, const char *name, const char *value)
{
    (void)name, (void)value;
    *(bool *)found |= kind == MHD_FOOTER_KIND;
    return MHD_YES;
}

/* Closes the connection in place of losing the trailers, which a client takes no better. */
enum MHD_Result __wrap_MHD_queue_response(struct MHD_Connection *connection, unsigned status,
                                          struct MHD_Response *response)
{
    bool has_trailers = false;
    MHD_get_response_headers(response, find_trailer, &has_trailers);
    const bool is_chunked = size_is_unknown && !MHD_get_response_header(response, MHD_HTTP_HEADER_CONNECTION);
    size_is_unknown = false;
    return has_trailers && !is_chunked ? MHD_NO : __real_MHD_queue_response(connection, status, response);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
