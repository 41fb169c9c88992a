#include "server/http/security.h"

#include <microhttpd.h>

#include "server/telemetry/log.h"

static td_code read_certificate(const td_options *options, td_security *security, td_error *error)
{
    td_certificate *certificate = security->certificate;
    const td_code code = td_certificate_read(options->tls_cert, options->tls_key, &certificate, error);
    security->certificate = certificate;
    return code;
}

td_code td_security_open(const td_options *options, td_security *security, td_error *error)
{
    *security = (td_security){0};
    if (options->token_file)
        TD_TRY(td_tokens_open(options->token_file, &security->tokens, error));
    if (options->tls_cert && !MHD_is_feature_supported(MHD_FEATURE_TLS))
        return td_fail(error, TD_UNIMPLEMENTED, "this machine's libmicrohttpd was built without TLS");
    return options->tls_cert ? read_certificate(options, security, error) : TD_OK;
}

static bool log_outcome(td_code code, const char *file, const char *contents, const td_error *error)
{
    if (code == TD_OK)
        td_log("read the %s again", file);
    else
        td_log("keeping the old %s: %s", contents, error->message);
    return code == TD_OK;
}

bool td_security_reload_tokens(td_security *security)
{
    td_error error;
    return !security->tokens ||
           log_outcome(td_tokens_reload(security->tokens, &error), "token file", "tokens", &error);
}

bool td_security_reload_certificate(const td_options *options, td_security *security)
{
    td_error error;
    return !options->tls_cert ||
           log_outcome(read_certificate(options, security, &error), "certificate", "certificate", &error);
}

void td_security_close(td_security *security)
{
    td_tokens_free(security->tokens);
    td_certificate_free(security->certificate);
}
