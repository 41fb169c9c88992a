#include "config.h"

#include "client/servers.h"

#include <arpa/inet.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

#include "proto/clock.h"
#include "proto/status.h"
#include "proto/wire.h"

enum {
    CONNECT_TIMEOUT_MS = 3000, /* allows for one lost SYN */
    RECEIVE_BUFFER = 256 << 10,
    /* Above this, the server is asked before the body is sent. Below it, the round trip is not worth it. */
    ASK_FIRST_BYTES = 16 << 20,
    HTTP_OK = 200,
};

static size_t on_body(char *bytes, size_t one, size_t size, void *client)
{
    (void)one;
    td_buffer *response = &((trackd_client *)client)->response;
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
    trackd_client *client = argument;
    char line[sizeof client->grpc_message];
    snprintf(line, sizeof line, "%.*s", (int)size, bytes);
    const char *status = header_value(line, TD_GRPC_STATUS_HEADER);
    const char *message = header_value(line, TD_GRPC_MESSAGE_HEADER);
    if (status)
        client->grpc_status = strtol(status, NULL, 10);
    if (message)
        snprintf(client->grpc_message, sizeof client->grpc_message, "%.*s", (int)strcspn(message, "\r\n"),
                 message);
    return size;
}

static bool is_this_machine(const char *host)
{
    struct in_addr v4;
    if (inet_aton(host, &v4))
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET || v4.s_addr == INADDR_ANY;
    char bare[INET6_ADDRSTRLEN] = "";
    struct in6_addr v6;
    if (sscanf(host, "[%45[^]]", bare) == 1 && inet_pton(AF_INET6, bare, &v6) == 1)
        return IN6_IS_ADDR_LOOPBACK(&v6);
    const char *dot = strrchr(host, '.');
    return strcasecmp(dot ? dot + 1 : host, "localhost") == 0;
}

static td_code check_url(const char *url, bool *is_local, td_error *error)
{
    CURLU *parts = curl_url();
    if (!parts)
        return td_fail_memory(error);
    char *host = NULL;
    const bool valid = strncasecmp(url, "http://", strlen("http://")) == 0 && !strpbrk(url, "?# ") &&
                       curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
                       curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK;
    *is_local = valid && is_this_machine(host);
    curl_free(host);
    curl_url_cleanup(parts);
    return valid ? TD_OK
                 : td_fail(error, TD_INVALID_ARGUMENT,
                           "'%.200s' is not a server's URL, such as http://HOST:8000", url);
}

static td_code add_server(trackd_client *client, const char *text, size_t length, td_error *error)
{
    while (length > 0 && strchr("/ ", text[length - 1]))
        length--;
    char *url = NULL;
    if (asprintf(&url, "%s%.*s", memmem(text, length, "://", 3) ? "" : "http://", (int)length, text) < 0)
        return td_fail_memory(error);
    CURL *curl = curl_easy_init();
    client->servers[client->server_count++] = (td_server){url, curl};
    bool is_local = false;
    TD_TRY(check_url(url, &is_local, error));
    if (!curl || (is_local && curl_easy_setopt(curl, CURLOPT_PROXY, "") != CURLE_OK))
        return td_fail_memory(error);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "libtrackd/" PACKAGE_VERSION);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->curl_message);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, client);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, client);
    return TD_OK;
}

/* If this fails, so does curl_easy_init. */
static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

td_code td_servers_open(trackd_client *client, const char *urls, td_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);
    size_t count = 1;
    for (const char *at = urls; *at; at++)
        count += *at == ',';
    client->servers = calloc(count, sizeof *client->servers);
    if (!client->servers)
        return td_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        urls += strspn(urls, " ");
        const size_t length = strcspn(urls, ",");
        TD_TRY(add_server(client, urls, length, error));
        urls += length + 1;
    }
    return TD_OK;
}

void td_servers_close(trackd_client *client)
{
    for (size_t i = 0; i < client->server_count; i++) {
        curl_easy_cleanup(client->servers[i].connection);
        free(client->servers[i].url);
    }
    free(client->servers);
    td_buffer_free(&client->request);
    td_buffer_free(&client->response);
}

/* `left_ms` is 0 for no limit. */
static CURLcode post(trackd_client *client, const td_server *server, const char *method, long left_ms)
{
    char *url = NULL, timeout[64];
    if (asprintf(&url, "%s" TD_WIRE_PATH "%s", server->url, method) < 0)
        return CURLE_OUT_OF_MEMORY;
    snprintf(timeout, sizeof timeout, TD_WIRE_TIMEOUT_HEADER ": %ld", left_ms);
    struct curl_slist deadline = {timeout, NULL};
    struct curl_slist expect = {client->request.size < ASK_FIRST_BYTES ? "Expect:" : "Expect: 100-continue",
                                left_ms ? &deadline : NULL};
    struct curl_slist headers = {"Content-Type: " TD_WIRE_CONTENT_TYPE, &expect};

    /* A server that does not answer at all must leave time for the others. */
    const long share_ms = left_ms ? TD_CEIL_DIV(left_ms, (long)client->server_count) : LONG_MAX;
    CURL *curl = server->connection;
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, TD_MIN(share_ms, (long)CONNECT_TIMEOUT_MS));
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, left_ms);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, &headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, client->request.size ? (char *)client->request.bytes : "");
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)client->request.size);
    client->response.size = 0;
    client->grpc_status = 0;
    client->grpc_message[0] = client->curl_message[0] = '\0';
    CURLcode outcome = curl_easy_setopt(curl, CURLOPT_URL, url);
    if (outcome == CURLE_OK)
        outcome = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, NULL);
    free(url);
    return outcome;
}

static td_code explain_no_response(const trackd_client *client, CURL *curl, CURLcode outcome, td_error *error)
{
    if (outcome == CURLE_OUT_OF_MEMORY || outcome == CURLE_WRITE_ERROR)
        return td_fail_memory(error);
    long sent = 0;
    curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
    const td_code code =
        outcome == CURLE_OPERATION_TIMEDOUT && sent > 0 ? TD_DEADLINE_EXCEEDED : TD_UNAVAILABLE;
    return td_fail(error, code, "%s",
                   client->curl_message[0] ? client->curl_message : curl_easy_strerror(outcome));
}

static td_code explain_refusal(const trackd_client *client, CURL *curl, long http_status, td_error *error)
{
    const td_code code = td_status_of_failure(client->grpc_status, http_status);
    char *message = curl_easy_unescape(curl, client->grpc_message, 0, NULL);
    if (message && *message)
        td_error_set(error, code, "%s", message);
    else
        td_error_set(error, code, "HTTP status %ld, with no reason given; is this a trackd server?",
                     http_status);
    curl_free(message);
    return code;
}

static td_code read_response(const trackd_client *client, CURL *curl, td_response_reader *read, void *result,
                             td_error *error)
{
    long http_status = 0;
    const char *type = NULL;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &http_status);
    curl_easy_getinfo(curl, CURLINFO_CONTENT_TYPE, &type);
    if (http_status != HTTP_OK)
        return explain_refusal(client, curl, http_status, error);
    if (!type || strncasecmp(type, TD_WIRE_CONTENT_TYPE, strlen(TD_WIRE_CONTENT_TYPE)) != 0)
        return td_fail(error, TD_INTERNAL,
                       "the reply is not " TD_WIRE_CONTENT_TYPE "; is this a trackd server?");
    const td_code code = read(&client->response, result, error);
    if (code != TD_INVALID_ARGUMENT)
        return code;
    error->code = TD_INTERNAL;
    return td_error_context(error, "the reply is malformed");
}

td_code td_servers_call(trackd_client *client, const char *method, int timeout_ms, td_response_reader *read,
                        void *result, td_error *error)
{
    if (timeout_ms < 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "the timeout is negative");
    const int64_t deadline_us = td_now_us() + (int64_t)timeout_ms * TD_US_PER_MS;
    td_error earlier = {0};
    td_code code = TD_UNAVAILABLE;
    for (size_t tried = 0; code == TD_UNAVAILABLE && tried < client->server_count; tried++) {
        const int64_t left_ms = timeout_ms ? TD_CEIL_DIV(deadline_us - td_now_us(), TD_US_PER_MS) : 0;
        if (timeout_ms && left_ms <= 0)
            return td_fail(error, TD_DEADLINE_EXCEEDED, "no answer in %d ms; %s", timeout_ms,
                           earlier.message);
        const td_server *server = &client->servers[client->current];
        const CURLcode outcome = post(client, server, method, left_ms);
        code = outcome == CURLE_OK ? read_response(client, server->connection, read, result, error)
                                   : explain_no_response(client, server->connection, outcome, error);
        /* A server that has hung is passed over by the next call. */
        if (code != TD_UNAVAILABLE && outcome == CURLE_OK)
            break;
        client->current = (client->current + 1) % client->server_count;
        td_error_context(error, "%s%s%s", earlier.message, tried ? "; " : "", server->url);
        earlier = *error;
    }
    return code;
}
