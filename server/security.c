#include "server/security.h"

#include <microhttpd.h>
#include <stdlib.h>

#include "src/files.h"

static enum MHD_Result never_called(void *context, struct MHD_Connection *connection, const char *path,
                                    const char *verb, const char *version, const char *bytes, size_t *size,
                                    void **state)
{
    (void)context, (void)connection, (void)path, (void)verb, (void)version, (void)bytes, (void)state;
    *size = 0;
    return MHD_NO;
}

static td_code open_tls(const td_options *options, td_security *security, td_error *error)
{
    if (!MHD_is_feature_supported(MHD_FEATURE_TLS))
        return td_fail(error, TD_UNIMPLEMENTED, "this machine's libmicrohttpd was built without TLS");
    size_t size = 0;
    TD_TRY(td_file_read(options->tls_cert, &security->tls_cert, &size, error));
    TD_TRY(td_file_read(options->tls_key, &security->tls_key, &size, error));
    struct MHD_Daemon *trial =
        MHD_start_daemon(MHD_USE_TLS | MHD_USE_NO_LISTEN_SOCKET | MHD_USE_EPOLL, 0, NULL, NULL, never_called,
                         NULL, MHD_OPTION_HTTPS_MEM_CERT, security->tls_cert, MHD_OPTION_HTTPS_MEM_KEY,
                         security->tls_key, MHD_OPTION_END);
    if (!trial)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s and %s are not a PEM certificate and its unencrypted private key",
                       options->tls_cert, options->tls_key);
    MHD_stop_daemon(trial);
    return TD_OK;
}

td_code td_security_open(const td_options *options, td_security *security, td_error *error)
{
    *security = (td_security){0};
    if (options->token_file)
        TD_TRY(td_tokens_open(options->token_file, &security->tokens, error));
    return options->tls_cert ? open_tls(options, security, error) : TD_OK;
}

void td_security_reload(td_security *security)
{
    td_error error;
    if (security->tokens && td_tokens_reload(security->tokens, &error) == TD_OK)
        td_log("read the token file again");
    else if (security->tokens)
        td_log("keeping the old tokens: %s", error.message);
}

void td_security_close(td_security *security)
{
    td_tokens_free(security->tokens);
    free(security->tls_cert);
    free(security->tls_key);
}
