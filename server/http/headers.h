/* The request headers that trackd reads. */
#ifndef TD_SERVER_HTTP_HEADERS_H
#define TD_SERVER_HTTP_HEADERS_H

#include <stdbool.h>
#include <stddef.h>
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

/* All the text is borrowed, and must last as long as the request. Set the first five members, zero the rest,
 * and call td_headers_add for each header. */
typedef struct {
    const char *verb, *path;             /* the HTTP method, such as "POST", and the URL's decoded path */
    const char *peer;                    /* the address of the connection's other end, with no port */
    bool is_trusted;                     /* the peer needs no token */
    bool is_multiplexed;                 /* the request came by HTTP/2 */
    bool is_oversize;                    /* some headers were dropped, since all were over connection_kib */
    const char *values[TD_HEADER_COUNT]; /* by td_header; NULL for a header that is absent */
} td_headers;

/* Keeps a header's value if trackd reads that header, and otherwise ignores it. */
void td_headers_add(td_headers *headers, const char *name, const char *value);
/* Undoes the percent-encoding of a URL's path, in place, and returns its new length. */
size_t td_path_decode(char *path);

/* Reads the length of the JSON that binary tensors follow. `*bytes` is -1 if the header is absent. */
td_code td_headers_json_length(const td_headers *headers, int64_t *bytes, td_error *error);
/* Reads the shorter of grpc-timeout and Connect-Timeout-Ms. `*timeout_us` is -1 if both are absent. */
td_code td_headers_timeout(const td_headers *headers, int64_t *timeout_us, td_error *error);

/* Whether Content-Type is `media_type`, ignoring case and any parameters such as a charset. */
bool td_headers_have_type(const td_headers *headers, const char *media_type);
/* Whether a gRPC call has come through a proxy, as one by HTTP/1.1 must have. */
bool td_headers_are_proxied(const td_headers *headers);
/* Returns the client's address: the last one in X-Forwarded-For, or else the peer's. A client can forge that
 * header, so use the address for fair shares and logs, never for access. */
const char *td_headers_client(const td_headers *headers);

#endif
