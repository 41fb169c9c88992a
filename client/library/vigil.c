#include "client/library/vigil.h"

#include "proto/clock.h"

enum { SILENCE_US = TD_US_PER_S, PATIENCE_MS = 2000 /* allows for one lost SYN */ };

static size_t drop_body(const char *bytes, size_t one, size_t size, void *unused)
{
    (void)bytes, (void)one, (void)unused;
    return size;
}

/* If memory has run out, it is asked after the next silence. */
static void ask(td_server *server, const td_client_settings *settings, td_transport *transport)
{
    CURL *curl = td_handle_new();
    td_error error;
    server->asked_us = td_now_us();
    if (curl && td_handle_aim(curl, server, "/v2/health/", "live", settings->ca_file) &&
        curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, drop_body) == CURLE_OK &&
        curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)PATIENCE_MS) == CURLE_OK &&
        td_transport_add(transport, curl, &error) == TD_OK)
        server->question = curl;
    else
        curl_easy_cleanup(curl);
}

int64_t td_vigil_ask(td_servers *servers, const td_client_settings *settings, td_transport *transport)
{
    int64_t next_us = TD_NEVER;
    for (size_t i = 0; servers->count > 1 && i < servers->count; i++) {
        td_server *server = &servers->items[i];
        if (server->question || !(server->in_flight > 0 || server->is_frozen))
            continue;
        if (td_now_us() >= TD_MAX(server->silent_since_us, server->asked_us) + SILENCE_US)
            ask(server, settings, transport);
        next_us = TD_MIN(next_us, TD_MAX(server->silent_since_us, server->asked_us) + SILENCE_US);
    }
    return next_us;
}

static void drop_question(td_server *server, td_transport *transport)
{
    td_transport_remove(transport, server->question);
    curl_easy_cleanup(server->question);
    server->question = NULL;
}

/* Any other outcome than silence is for the calls themselves to meet. */
td_server *td_vigil_conclude(td_servers *servers, td_transport *transport, CURL *curl, CURLcode outcome)
{
    td_server *server = servers->items;
    while (server->question != curl)
        server++;
    drop_question(server, transport);
    server->is_frozen = outcome == CURLE_OPERATION_TIMEDOUT && server->heard_us < server->asked_us;
    return server->is_frozen ? server : NULL;
}

void td_vigil_stop(td_servers *servers, td_transport *transport)
{
    for (size_t i = 0; i < servers->count; i++)
        if (servers->items[i].question)
            drop_question(&servers->items[i], transport);
}
