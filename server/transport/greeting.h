/* Tells from a connection's first bytes which version of HTTP its client wants. */
#ifndef TD_SERVER_TRANSPORT_GREETING_H
#define TD_SERVER_TRANSPORT_GREETING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TD_HTTP2_ALPN "h2"

/* The most bytes that it takes to tell: one TLS record, with its header. */
enum { TD_MAX_GREETING = 5 + (16 << 10) };

typedef enum { TD_UNDECIDED, TD_HTTP1, TD_HTTP2 } td_protocol;

/* A client wants HTTP/2 if it starts with that protocol's preface or, with TLS, offers it by ALPN in its
 * first record. Nonsense counts as HTTP/1.1, for libmicrohttpd to refuse. */
td_protocol td_greeting_protocol(const uint8_t *bytes, size_t size, bool is_tls);

#endif
