/* The list of servers behind a client, and one call to whichever will answer it. */
#ifndef TD_CLIENT_SERVERS_H
#define TD_CLIENT_SERVERS_H

#include <curl/curl.h>

#include "client/trackd.h"
#include "proto/memory.h"

typedef struct {
    char *url;
    CURL *connection;
} td_server;

struct trackd_client {
    td_server *servers;
    size_t server_count, current;
    td_buffer request, response; /* kept between calls, so that their pages stay mapped */
    long grpc_status;            /* from the headers of the response, as is the message */
    char grpc_message[3 * sizeof((td_error){0}.message)];
    char curl_message[CURL_ERROR_SIZE];
};

td_code td_servers_open(trackd_client *client, const char *urls, td_error *error);
void td_servers_close(trackd_client *client);

/* Reads the body of a successful response into `result`. TD_UNAVAILABLE moves on to the next server, and
 * TD_INVALID_ARGUMENT means that the body is malformed. */
typedef td_code td_response_reader(const td_buffer *body, void *result, td_error *error);

/* Posts `client->request` to each server in turn, until one is available. */
td_code td_servers_call(trackd_client *client, const char *method, int timeout_ms, td_response_reader *read,
                        void *result, td_error *error);

#endif
