/* What the options say about who may call, and how. */
#ifndef TD_SERVER_HTTP_SECURITY_H
#define TD_SERVER_HTTP_SECURITY_H

#include "server/http/certificate.h"
#include "server/http/tokens.h"
#include "server/options.h"

typedef struct {
    td_tokens *tokens;                   /* NULL if anyone may call */
    td_certificate *_Atomic certificate; /* NULL for plain HTTP */
} td_security;

/* Reads the files. Close it even after a failure. */
td_code td_security_open(const td_options *options, td_security *security, td_error *error);
/* Each reads its files again, if there are any, and logs the outcome. False if the old contents stay. */
bool td_security_reload_tokens(td_security *security);
bool td_security_reload_certificate(const td_options *options, td_security *security);
void td_security_close(td_security *security);

#endif
