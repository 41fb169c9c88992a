/* Protobuf messages to and from bytes. */
#ifndef TD_PROTO_WIRE_H
#define TD_PROTO_WIRE_H

#include <string.h>

#include "proto/inference.pb-c.h"
#include "proto/text.h"

#define TD_WIRE_SERVICE "inference.GRPCInferenceService"
#define TD_WIRE_PATH "/" TD_WIRE_SERVICE "/"
#define TD_WIRE_CONTENT_TYPE "application/proto"
#define TD_WIRE_TIMEOUT_HEADER "Connect-Timeout-Ms"

/* Appends a message to `out`, which may borrow its large fields if it takes loans. */
td_code td_wire_pack(const ProtobufCMessage *message, td_buffer *out, td_error *error);
/* The message, which lives in `heap` and does not point into `in`; or NULL, after setting `error`. */
void *td_wire_unpack(const ProtobufCMessageDescriptor *type, const td_buffer *in, td_heap *heap,
                     td_error *error);

/* Borrows `text`. NULL counts as empty. */
static inline ProtobufCBinaryData td_wire_bytes(const char *text)
{
    return (ProtobufCBinaryData){text ? strlen(text) : 0, (uint8_t *)text};
}

static inline td_code td_wire_text(td_heap *heap, ProtobufCBinaryData field, const char *what,
                                   const char **text, td_error *error)
{
    return td_text_copy(heap, field.data, field.len, what, text, error);
}

#endif
