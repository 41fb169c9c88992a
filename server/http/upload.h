/* An upload is a request's body on its way in. These functions hold it to the size limits, charge it to
 * max_queue_mib, remove its gRPC frame and inflate it. */
#ifndef TD_SERVER_HTTP_UPLOAD_H
#define TD_SERVER_HTTP_UPLOAD_H

#include "server/http/diversion.h"

/* The bytes before a gRPC message: one that says if it is compressed, then four of length, big-endian. */
enum { TD_GRPC_PREFIX = 5 };

/* HTTP's "deflate" is the zlib format of RFC 1950. */
typedef enum { TD_UNCOMPRESSED, TD_GZIP, TD_DEFLATE } td_compression;

/* The caller sets the first three members and zeroes the rest. */
typedef struct {
    bool framed; /* the body is a gRPC frame */
    bool is_protobuf;
    td_compression compression;

    uint8_t prefix[TD_GRPC_PREFIX];
    size_t prefix_size;  /* the bytes of the gRPC prefix that have arrived */
    size_t message_size; /* as Content-Length or the gRPC prefix declared it; 0 if neither did */
    size_t arrived;      /* the bytes of the message so far */
    td_diversion diversion;
} td_upload;

/* Reads the value of Content-Encoding or grpc-encoding, where NULL means no compression. An unknown name
 * fails with TD_UNIMPLEMENTED. */
td_code td_compression_from_name(const char *name, td_compression *compression, td_error *error);

/* Prepares for a body whose Content-Length is `size`, or 0 if it has none. Fails if that size is over a limit
 * or the queue is full, so that the body need not be kept. */
td_code td_upload_begin(td_upload *upload, td_call *call, size_t size, td_error *error);
/* Appends the next part of the body to `call->body`, less any gRPC prefix and `call->diverted`. */
td_code td_upload_add(td_upload *upload, td_call *call, const uint8_t *bytes, size_t size, td_error *error);
/* Returns where the next `*size` bytes of the body will be kept, or NULL if that is not yet known. Bytes that
 * are read there before td_upload_add are not copied again. */
uint8_t *td_upload_space(const td_upload *upload, size_t *size);
/* Checks that the body is complete, and inflates it if it is compressed. The message is then in `call->body`,
 * from `call->body_start` on. */
td_code td_upload_end(const td_upload *upload, td_call *call, td_error *error);

#endif
