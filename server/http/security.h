/* The bearer tokens and the TLS certificate that the options name. The main thread reloads both on SIGHUP,
 * while the HTTP threads read them. */
#ifndef TD_SERVER_HTTP_SECURITY_H
#define TD_SERVER_HTTP_SECURITY_H

#include "server/http/certificate.h"
#include "server/http/tokens.h"
#include "server/options.h"

typedef struct {
    td_tokens *tokens;                   /* NULL if clients need no token */
    td_certificate *_Atomic certificate; /* NULL for plain HTTP */
} td_security;

/* Reads the token file and the certificate, if the options name them. Call td_security_close even after a
 * failure. */
td_code td_security_open(const td_options *options, td_security *security, td_error *error);
/* Reads the token file again, if there is one, and logs the outcome. Returns false if the old tokens stay. */
bool td_security_reload_tokens(td_security *security);
/* Reads the certificate again, if there is one, and logs the outcome. Returns false if that failed. */
bool td_security_reload_certificate(const td_options *options, td_security *security);
/* Frees the tokens and certificates. The HTTP server must have stopped. */
void td_security_close(td_security *security);

#endif
