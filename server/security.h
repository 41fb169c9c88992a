/* What the options say about who may call, and how. */
#ifndef TD_SERVER_SECURITY_H
#define TD_SERVER_SECURITY_H

#include "server/options.h"
#include "server/tokens.h"

typedef struct {
    td_tokens *tokens;        /* NULL if anyone may call */
    char *tls_cert, *tls_key; /* PEM; NULL for plain HTTP */
} td_security;

/* Reads the files, and checks that libmicrohttpd accepts the certificate and key. Close it even after a
 * failure. */
td_code td_security_open(const td_options *options, td_security *security, td_error *error);
/* Reads the token file again, if there is one, and logs the outcome. */
void td_security_reload(td_security *security);
void td_security_close(td_security *security);

#endif
