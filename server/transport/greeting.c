#include "server/transport/greeting.h"

#include <gnutls/gnutls.h>
#include <string.h>

#include "common/macros.h"

enum {
    RECORD_HEAD = 5,    /* a TLS record's type, version and length */
    HANDSHAKE_HEAD = 4, /* a handshake message's type and length */
    HANDSHAKE_RECORD = 22,
    ALPN_EXTENSION = 16,
};

/* ALPN's data is two bytes of length, and then names that each start with one. */
static int look_for_http2(void *protocol, unsigned extension, const unsigned char *data, unsigned size)
{
    static const char wanted[] = "\2" TD_HTTP2_ALPN;
    for (size_t at = 2; extension == ALPN_EXTENSION && at + strlen(wanted) <= size; at += 1 + data[at])
        if (memcmp(data + at, wanted, strlen(wanted)) == 0)
            *(td_protocol *)protocol = TD_HTTP2;
    return 0;
}

static td_protocol read_client_hello(const uint8_t *bytes, size_t size)
{
    if (size < RECORD_HEAD)
        return TD_UNDECIDED;
    const size_t end = RECORD_HEAD + ((size_t)bytes[3] << 8 | bytes[4]), start = RECORD_HEAD + HANDSHAKE_HEAD;
    if (bytes[0] != HANDSHAKE_RECORD || end <= start || end > TD_MAX_GREETING)
        return TD_HTTP1;
    if (size < end)
        return TD_UNDECIDED;
    td_protocol protocol = TD_HTTP1;
    const gnutls_datum_t hello = {(unsigned char *)bytes + start, (unsigned)(end - start)};
    gnutls_ext_raw_parse(&protocol, look_for_http2, &hello, GNUTLS_EXT_RAW_FLAG_TLS_CLIENT_HELLO);
    return protocol;
}

td_protocol td_greeting_protocol(const uint8_t *bytes, size_t size, bool is_tls)
{
    static const char preface[] = "PRI "; /* HTTP/1.1 has no such method */
    if (is_tls)
        return read_client_hello(bytes, size);
    if (memcmp(bytes, preface, TD_MIN(size, strlen(preface))) != 0)
        return TD_HTTP1;
    return size < strlen(preface) ? TD_UNDECIDED : TD_HTTP2;
}
