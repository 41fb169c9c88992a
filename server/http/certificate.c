#include "server/http/certificate.h"

#include <gnutls/x509.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "src/io/files.h"

static td_code fail_date(const char *path, unsigned index, const char *fault, time_t when, td_error *error)
{
    struct tm parts;
    char date[32] = "";
    if (gmtime_r(&when, &parts))
        strftime(date, sizeof date, "%F %T UTC", &parts);
    return td_fail(error, TD_INVALID_ARGUMENT, "%.300s: %s %s %s", path,
                   index == 0 ? "the certificate" : "a certificate of its chain", fault, date);
}

static td_code check_dates(const td_certificate *certificate, const char *path, td_error *error)
{
    gnutls_x509_crt_t *chain = NULL;
    unsigned count = 0;
    if (gnutls_certificate_get_x509_crt(certificate->credentials, 0, &chain, &count) < 0)
        return td_fail_memory(error);
    td_code code = TD_OK;
    for (unsigned i = 0; i < count; i++) {
        const time_t from = gnutls_x509_crt_get_activation_time(chain[i]);
        const time_t until = gnutls_x509_crt_get_expiration_time(chain[i]);
        if (code == TD_OK && time(NULL) < from)
            code = fail_date(path, i, "is not valid until", from, error);
        else if (code == TD_OK && time(NULL) > until)
            code = fail_date(path, i, "expired at", until, error);
        gnutls_x509_crt_deinit(chain[i]);
    }
    gnutls_free(chain);
    return code;
}

static td_code load(const char *chain_path, const char *key_path, td_certificate *certificate,
                    td_error *error)
{
    size_t chain_size = 0, key_size = 0;
    TD_TRY(td_file_read(chain_path, &certificate->chain, &chain_size, error));
    TD_TRY(td_file_read(key_path, &certificate->key, &key_size, error));
    gnutls_certificate_credentials_t credentials = NULL;
    if (gnutls_certificate_allocate_credentials(&credentials) < 0)
        return td_fail_memory(error);
    certificate->credentials = credentials;
    const gnutls_datum_t chain = {(unsigned char *)certificate->chain, (unsigned)chain_size},
                         key = {(unsigned char *)certificate->key, (unsigned)key_size};
    const int status = gnutls_certificate_set_x509_key_mem(credentials, &chain, &key, GNUTLS_X509_FMT_PEM);
    if (status < 0)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s and %s are not a PEM certificate and its unencrypted private key: %s", chain_path,
                       key_path, gnutls_strerror(status));
    return check_dates(certificate, chain_path, error);
}

td_code td_certificate_read(const char *chain_path, const char *key_path, td_certificate **current,
                            td_error *error)
{
    td_certificate *fresh = calloc(1, sizeof *fresh);
    const td_code code = fresh ? load(chain_path, key_path, fresh, error) : td_fail_memory(error);
    if (code != TD_OK || (*current && strcmp((*current)->chain, fresh->chain) == 0)) {
        td_certificate_free(fresh);
        return code;
    }
    fresh->replaced = *current;
    *current = fresh;
    return TD_OK;
}

void td_certificate_present(const td_certificate *certificate, void *session)
{
    gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, certificate->credentials);
}

void td_certificate_free(td_certificate *certificate)
{
    for (td_certificate *replaced = NULL; certificate; certificate = replaced) {
        replaced = certificate->replaced;
        if (certificate->credentials)
            gnutls_certificate_free_credentials(certificate->credentials);
        free(certificate->chain);
        free(certificate->key);
        free(certificate);
    }
}
