/* A diversion follows the fields of a protobuf request as it arrives, and steers each large raw input
 * straight into the call's heap, where it is aligned and perhaps pinned. protobuf-c would copy it there from
 * the body. */
#ifndef TD_SERVER_HTTP_DIVERSION_H
#define TD_SERVER_HTTP_DIVERSION_H

#include "server/http/call.h"

enum { TD_MIN_DIVERTED_BYTES = TD_SLAB_GRAIN };

/* Zero it before the message's first byte. */
typedef struct {
    uint8_t head[6]; /* the next field's tag of one byte, and its length of up to five, as far as they have
                        come */
    size_t head_size;
    size_t field_left; /* the bytes of the current field that are still to come */
    uint8_t *target;   /* where they go, or NULL for the body */
    size_t raw_count;  /* the raw inputs so far, whether diverted or not */
} td_diversion;

/* Puts the next part of a message in `call->body` and `call->diverted`. `following` more bytes are to come
 * after it. Returns false if memory has run out. */
bool td_diversion_add(td_diversion *diversion, td_call *call, const uint8_t *bytes, size_t size,
                      size_t following);
/* Frees the inputs that were diverted, for a call that has failed. */
void td_diversion_drop(td_diversion *diversion, td_call *call);

#endif
