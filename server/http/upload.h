/* A request's body on its way in: bounded, paid for from the queue's bytes, then unframed and inflated. */
#ifndef TD_SERVER_HTTP_UPLOAD_H
#define TD_SERVER_HTTP_UPLOAD_H

#include "server/http/call.h"

/* Before a gRPC message: a flag for compression, then the length, big-endian. */
enum { TD_GRPC_PREFIX = 5 };

typedef enum { TD_UNCOMPRESSED, TD_GZIP, TD_DEFLATE } td_compression;

/* Set the first two, and zero the rest. */
typedef struct {
    bool framed; /* as gRPC */
    td_compression compression;

    uint8_t prefix[TD_GRPC_PREFIX];
    size_t prefix_size;
    size_t message_size; /* as declared; 0 if it was not */
} td_upload;

/* Reads the value of Content-Encoding or grpc-encoding, which may be NULL. */
td_code td_compression_from_name(const char *name, td_compression *compression, td_error *error);

/* Makes room for the size that the request declares, which is 0 if it declares none. */
td_code td_upload_begin(td_upload *upload, td_call *call, size_t size, td_error *error);
td_code td_upload_add(td_upload *upload, td_call *call, const uint8_t *bytes, size_t size, td_error *error);
/* Leaves the plain message in `call->body`. */
td_code td_upload_end(const td_upload *upload, td_call *call, td_error *error);

#endif
