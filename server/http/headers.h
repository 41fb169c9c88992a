/* The request headers that trackd reads. */
#ifndef TD_SERVER_HTTP_HEADERS_H
#define TD_SERVER_HTTP_HEADERS_H

#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

#define TD_JSON_LENGTH_HEADER "Inference-Header-Content-Length"
#define TD_REQUEST_ID_HEADER "X-Request-Id"

typedef enum {
    TD_AUTHORIZATION,
    TD_CONNECT_TIMEOUT,
    TD_CONTENT_ENCODING,
    TD_CONTENT_LENGTH,
    TD_CONTENT_TYPE,
    TD_EXPECT,
    TD_FORWARDED_FOR,
    TD_GRPC_ENCODING,
    TD_GRPC_TIMEOUT,
    TD_JSON_LENGTH,
    TD_REQUEST_ID,
    TD_HEADER_COUNT,
} td_header;

/* Borrows its text, which must last as long as the request. Start from zeros. */
typedef struct {
    const char *verb, *path;
    const char *peer;                    /* its address, with no port */
    const char *values[TD_HEADER_COUNT]; /* NULL where absent */
} td_headers;

void td_headers_add(td_headers *headers, const char *name, const char *value);

/* Each gives -1 if the request does not say. */
td_code td_headers_json_length(const td_headers *headers, int64_t *bytes, td_error *error);
td_code td_headers_timeout(const td_headers *headers, int64_t *timeout_us, td_error *error);

bool td_headers_have_type(const td_headers *headers, const char *media_type);
/* The address that a proxy says the request came from, or else the peer's. It is not proof of anything. */
const char *td_headers_client(const td_headers *headers);

#endif
