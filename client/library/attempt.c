#include "config.h"

#include "client/library/attempt.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/clock.h"
#include "proto/status.h"
#include "proto/wire.h"

enum {
    CONNECT_TIMEOUT_MS = 3000, /* allows for one lost SYN */
    KEEPALIVE_S = 2,           /* with Linux's nine probes, a host that has lost power is noticed in 20 s */
    TRANSFER_BUFFER = 256 << 10,
    /* A body above these sizes waits for "100 Continue", so that a refusal does not cost its upload. For a
     * smaller one, the extra round trip costs more. */
    ASK_FIRST_BYTES = 16 << 20,
    ASK_FIRST_AFTER_FAILURE_BYTES = 64 << 10,
    HTTP_OK = 200,
    HTTP_BAD_GATEWAY = 502,
};

static size_t on_body(char *bytes, size_t one, size_t size, void *call)
{
    (void)one;
    td_server_note_life(((td_call *)call)->server, td_now_us());
    td_buffer *response = &((td_call *)call)->response;
    return response->size + size <= INT_MAX && td_buffer_append(response, bytes, size) ? size : 0;
}

/* What follows "NAME:", or NULL if this is another header. */
static const char *header_value(const char *line, const char *name)
{
    const size_t length = strlen(name);
    if (strncasecmp(line, name, length) != 0 || line[length] != ':')
        return NULL;
    return line + length + 1 + strspn(line + length + 1, " \t");
}

static size_t on_header(char *bytes, size_t one, size_t size, void *argument)
{
    (void)one;
    td_call *call = argument;
    char line[sizeof call->grpc_message];
    snprintf(line, sizeof line, "%.*s", (int)size, bytes);
    const char *status = header_value(line, TD_GRPC_STATUS_HEADER);
    const char *message = header_value(line, TD_GRPC_MESSAGE_HEADER);
    const char *tensor = header_value(line, TD_TENSOR_HEADER), *row = header_value(line, TD_ROW_HEADER);
    if (tensor)
        snprintf(call->tensor, sizeof call->tensor, "%.*s", (int)strcspn(tensor, "\r\n"), tensor);
    if (row)
        call->row = isdigit((unsigned char)*row) ? strtoll(row, NULL, 10) : TD_NO_ROW;
    if (status)
        call->grpc_status = strtol(status, NULL, 10);
    if (message)
        snprintf(call->grpc_message, sizeof call->grpc_message, "%.*s", (int)strcspn(message, "\r\n"),
                 message);
    return size;
}

/* Records that the whole request has left. This cannot be asked afterwards: when a kept connection dies,
 * libcurl starts again on a new one and resets its counts. On a connection that was already closed, it sends
 * nothing. */
static int on_progress(void *argument, curl_off_t expected, curl_off_t received, curl_off_t size,
                       curl_off_t sent)
{
    (void)expected, (void)received, (void)size;
    td_call *call = argument;
    call->sent_whole = call->sent_whole || (sent > 0 && (size_t)sent >= call->request.size);
    return 0;
}

CURL *td_transfer_new(void)
{
    CURL *curl = curl_easy_init();
    if (!curl)
        return NULL;
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_S);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_S);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "libtrackd/" PACKAGE_VERSION);
#if LIBCURL_VERSION_NUM >= 0x075700
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L); /* or a stuck name lookup would hold up every call */
#endif
    return curl;
}

static CURL *new_transfer(td_call *call)
{
    CURL *curl = td_transfer_new();
    if (!curl)
        return NULL;
    curl_easy_setopt(curl, CURLOPT_PRIVATE, call);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)TRANSFER_BUFFER);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)TRANSFER_BUFFER);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, call->curl_message);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, call);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, call);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    return curl;
}

static bool set_headers(td_call *call, const char *authorization, long limit_ms)
{
    char timeout[64];
    snprintf(timeout, sizeof timeout, TD_WIRE_TIMEOUT_HEADER ": %ld", limit_ms);
    const size_t ask_first = call->server->failures ? ASK_FIRST_AFTER_FAILURE_BYTES : ASK_FIRST_BYTES;
    const char *const lines[] = {"Content-Type: " TD_WIRE_CONTENT_TYPE,
                                 call->request.size < ask_first ? "Expect:" : "Expect: 100-continue",
                                 limit_ms ? timeout : NULL, authorization};
    curl_slist_free_all(call->headers);
    call->headers = NULL;
    for (size_t i = 0; i < TD_COUNT(lines); i++) {
        struct curl_slist *longer = lines[i] ? curl_slist_append(call->headers, lines[i]) : call->headers;
        if (!longer)
            return false;
        call->headers = longer;
    }
    return curl_easy_setopt(call->curl, CURLOPT_HTTPHEADER, call->headers) == CURLE_OK;
}

bool td_transfer_aim(CURL *curl, const td_server *server, const char *folder, const char *name,
                     const char *ca_file)
{
    char *url = NULL;
    if (asprintf(&url, "%s%s%s", server->url, folder, name) < 0)
        return false;
    const CURLcode outcome = curl_easy_setopt(curl, CURLOPT_URL, url);
    free(url);
    if (ca_file)
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    return outcome == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_PROXY, server->is_local ? "" : NULL) == CURLE_OK &&
           (!ca_file || curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file) == CURLE_OK);
}

td_code td_attempt_prepare(td_call *call, const td_client_settings *settings, long left_ms,
                           size_t server_count, td_error *error)
{
    const bool cut_short = settings->attempt_ms && (!left_ms || settings->attempt_ms < left_ms);
    if (!call->curl)
        call->curl = new_transfer(call);
    if (!call->curl || !set_headers(call, settings->authorization, left_ms) ||
        !td_transfer_aim(call->curl, call->server, TD_WIRE_PATH, call->spec.method, settings->ca_file))
        return td_fail_memory(error);

    /* A server that does not answer at all must leave time for the others. */
    const long share_ms = left_ms ? TD_CEIL_DIV(left_ms, (long)server_count) : LONG_MAX;
    CURL *curl = call->curl;
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, TD_MIN(share_ms, (long)CONNECT_TIMEOUT_MS));
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, cut_short ? settings->attempt_ms : left_ms);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call->request.size ? (char *)call->request.bytes : "");
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->request.size);
    call->response.size = 0;
    call->grpc_status = 0;
    call->sent_whole = false;
    call->grpc_message[0] = call->tensor[0] = call->curl_message[0] = '\0';
    call->row = TD_NO_ROW;
    return TD_OK;
}

static td_code explain_no_response(const td_call *call, CURLcode outcome, td_error *error)
{
    if (outcome == CURLE_OUT_OF_MEMORY || outcome == CURLE_WRITE_ERROR)
        return td_fail_memory(error);
    long sent = 0;
    curl_easy_getinfo(call->curl, CURLINFO_REQUEST_SIZE, &sent);
    /* libcurl rounds to milliseconds. */
    const bool expired =
        outcome == CURLE_OPERATION_TIMEDOUT && td_now_us() + TD_US_PER_MS >= call->deadline_us;
    const td_code code = expired && sent > 0 ? TD_DEADLINE_EXCEEDED : TD_UNAVAILABLE;
    return td_fail(error, code, "%s",
                   call->curl_message[0] ? call->curl_message : curl_easy_strerror(outcome));
}

static td_code explain_refusal(const td_call *call, long http_status, td_error *error)
{
    const td_code code = td_status_of_failure(call->grpc_status, http_status);
    char *message = curl_easy_unescape(call->curl, call->grpc_message, 0, NULL);
    if (message && *message)
        td_error_set(error, code, "%s", message);
    else
        td_error_set(error, code, "HTTP status %ld, with no reason given; is this a trackd server?",
                     http_status);
    curl_free(message);
    char *tensor = curl_easy_unescape(call->curl, call->tensor, 0, NULL);
    td_error_place(error, tensor ? tensor : "", call->row);
    curl_free(tensor);
    return code;
}

static td_code read_response(td_call *call, td_error *error)
{
    long http_status = 0;
    const char *type = NULL;
    curl_easy_getinfo(call->curl, CURLINFO_RESPONSE_CODE, &http_status);
    curl_easy_getinfo(call->curl, CURLINFO_CONTENT_TYPE, &type);
    if (http_status != HTTP_OK)
        return explain_refusal(call, http_status, error);
    if (!type || strncasecmp(type, TD_WIRE_CONTENT_TYPE, strlen(TD_WIRE_CONTENT_TYPE)) != 0)
        return td_fail(error, TD_INTERNAL,
                       "the reply is not " TD_WIRE_CONTENT_TYPE "; is this a trackd server?");
    const td_code code = call->spec.read(call, error);
    if (code != TD_INVALID_ARGUMENT)
        return code;
    error->code = TD_INTERNAL;
    return td_error_context(error, "the reply is malformed");
}

td_code td_attempt_conclude(td_call *call, CURLcode outcome, td_error *error)
{
    return outcome == CURLE_OK ? read_response(call, error) : explain_no_response(call, outcome, error);
}

td_harm td_attempt_harm(const td_call *call, CURLcode outcome)
{
    if (outcome != CURLE_OK && !call->sent_whole)
        return TD_UNHARMED;
    if (outcome != CURLE_OK)
        return outcome == CURLE_OPERATION_TIMEDOUT ? TD_TIMED_OUT : TD_CONNECTION_LOST;
    if (strncmp(call->error.message, TD_DEVICE_LOST, strlen(TD_DEVICE_LOST)) == 0)
        return TD_DEVICE_FAILED;
    long http_status = 0;
    curl_easy_getinfo(call->curl, CURLINFO_RESPONSE_CODE, &http_status);
    return http_status == HTTP_BAD_GATEWAY ? TD_CONNECTION_LOST : TD_UNHARMED; /* a proxy lost its daemon */
}

bool td_attempt_is_hopeless(CURLcode outcome)
{
    return outcome == CURLE_PEER_FAILED_VERIFICATION || outcome == CURLE_SSL_CACERT_BADFILE ||
           outcome == CURLE_UNSUPPORTED_PROTOCOL;
}
