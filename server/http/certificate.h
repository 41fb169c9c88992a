/* The daemon's TLS certificate, which can be renewed while it serves. */
#ifndef TD_SERVER_HTTP_CERTIFICATE_H
#define TD_SERVER_HTTP_CERTIFICATE_H

#include "common/error.h"

/* GnuTLS's priority string, for HTTP/1.1 and HTTP/2 alike. */
#define TD_TLS_VERSIONS "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

typedef struct td_certificate {
    char *chain, *key; /* the contents of the two PEM files */
    void *credentials; /* a gnutls_certificate_credentials_t made from them */
    /* The certificate that this one replaced. Open connections may still use it, so it is kept until exit. */
    struct td_certificate *replaced;
} td_certificate;

/* Reads a certificate chain and its key, and checks that they match and that the whole chain is valid now.
 * The new certificate replaces `*current`, which may be NULL. If the check fails or the chain is unchanged,
 * `*current` stays. */
td_code td_certificate_read(const char *chain_path, const char *key_path, td_certificate **current,
                            td_error *error);
/* Makes a gnutls_session_t present the certificate. The session must not have begun its handshake. */
void td_certificate_present(const td_certificate *certificate, void *session);
/* Frees a certificate and all that it replaced. Accepts NULL. */
void td_certificate_free(td_certificate *certificate);

#endif
