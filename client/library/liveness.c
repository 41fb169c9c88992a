#include "client/library/liveness.h"

#include "proto/clock.h"

enum {
    SILENCE_US = TD_US_PER_S, /* before a server is checked */
    PATIENCE_MS = 2000,       /* for the check; Linux resends a lost SYN after one second */
};

static size_t drop_body(const char *bytes, size_t one, size_t size, void *unused)
{
    (void)bytes, (void)one, (void)unused;
    return size;
}

/* If memory has run out, the check is left until the next silence. */
static void ask(td_server *server, const td_client_settings *settings, td_transport *transport)
{
    CURL *curl = td_transfer_new();
    td_error error;
    server->asked_us = td_now_us();
    if (curl && td_transfer_aim(curl, server, "/v2/health/", "live", settings->ca_file) &&
        curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, drop_body) == CURLE_OK &&
        curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)PATIENCE_MS) == CURLE_OK &&
        td_transport_add(transport, curl, &error) == TD_OK)
        server->liveness_check = curl;
    else
        curl_easy_cleanup(curl);
}

int64_t td_liveness_check(td_servers *servers, const td_client_settings *settings, td_transport *transport)
{
    int64_t next_us = TD_NEVER;
    for (size_t i = 0; servers->count > 1 && i < servers->count; i++) {
        td_server *server = &servers->items[i];
        if (server->liveness_check || !(server->in_flight > 0 || server->is_frozen))
            continue;
        if (td_now_us() >= TD_MAX(server->silent_since_us, server->asked_us) + SILENCE_US)
            ask(server, settings, transport);
        next_us = TD_MIN(next_us, TD_MAX(server->silent_since_us, server->asked_us) + SILENCE_US);
    }
    return next_us;
}

static void drop_check(td_server *server, td_transport *transport)
{
    td_transport_remove(transport, server->liveness_check);
    curl_easy_cleanup(server->liveness_check);
    server->liveness_check = NULL;
}

/* Only a timeout counts as frozen. A server that refuses or drops the check does the same to its calls, which
 * then move on by themselves. */
td_server *td_liveness_conclude(td_servers *servers, td_transport *transport, CURL *curl, CURLcode outcome)
{
    td_server *server = servers->items;
    while (server->liveness_check != curl)
        server++;
    drop_check(server, transport);
    server->is_frozen = outcome == CURLE_OPERATION_TIMEDOUT && server->heard_us < server->asked_us;
    return server->is_frozen ? server : NULL;
}

void td_liveness_stop(td_servers *servers, td_transport *transport)
{
    for (size_t i = 0; i < servers->count; i++)
        if (servers->items[i].liveness_check)
            drop_check(&servers->items[i], transport);
}
