/* Converts protobuf messages to and from bytes, and names the path and headers with which they are sent. */
#ifndef TD_PROTO_WIRE_H
#define TD_PROTO_WIRE_H

#include <string.h>

#include "proto/inference.pb-c.h"
#include "proto/text.h"

#define TD_WIRE_SERVICE "inference.GRPCInferenceService"
/* A method's URL path is this, followed by the method's name. */
#define TD_WIRE_PATH "/" TD_WIRE_SERVICE "/"
/* The Connect protocol's content type for an unframed message, and its header for a deadline. */
#define TD_WIRE_CONTENT_TYPE "application/proto"
#define TD_WIRE_TIMEOUT_HEADER "Connect-Timeout-Ms"

/* Appends a packed message to `out`. If `out->loans` is set, large fields are lent instead of copied, and
 * must stay valid until the buffer has been sent. */
td_code td_wire_pack(const ProtobufCMessage *message, td_buffer *out, td_error *error);
/* Unpacks a message of `type` into `heap`, and returns it; or sets `error` and returns NULL. The message does
 * not point into `in`. */
void *td_wire_unpack(const ProtobufCMessageDescriptor *type, const td_buffer *in, td_heap *heap,
                     td_error *error);

/* Returns a `bytes` field that borrows a C string. NULL gives an empty field. */
static inline ProtobufCBinaryData td_wire_bytes(const char *text)
{
    return (ProtobufCBinaryData){text ? strlen(text) : 0, (uint8_t *)text};
}

/* Copies a `bytes` field into `heap` as a C string, with the checks of td_text_copy. */
static inline td_code td_wire_text(td_heap *heap, ProtobufCBinaryData field, const char *what,
                                   const char **text, td_error *error)
{
    return td_text_copy(heap, field.data, field.len, what, text, error);
}

#endif
