/* The daemon's TLS certificate, which can be renewed while it serves. */
#ifndef TD_SERVER_HTTP_CERTIFICATE_H
#define TD_SERVER_HTTP_CERTIFICATE_H

#include "common/error.h"

/* Connections borrow it, so it leads on to every one that it has replaced. */
typedef struct td_certificate {
    char *chain, *key; /* PEM */
    void *credentials; /* GnuTLS's */
    struct td_certificate *replaced;
} td_certificate;

/* Reads the files, and checks that the key is the certificate's and that the whole chain is valid now.
 * Replaces
 * `*current`, which may be NULL, unless that fails or they are unchanged. */
td_code td_certificate_read(const char *chain_path, const char *key_path, td_certificate **current,
                            td_error *error);
/* Has a GnuTLS session that has not begun its handshake present this certificate. */
void td_certificate_present(const td_certificate *certificate, void *session);
/* With those that it replaced. Accepts NULL. */
void td_certificate_free(td_certificate *certificate);

#endif
