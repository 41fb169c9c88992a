/* One request on its way to whichever server will answer it. Calls are reused, so their pages stay mapped. */
#ifndef TD_CLIENT_LIBRARY_CALL_H
#define TD_CLIENT_LIBRARY_CALL_H

#include <curl/curl.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "client/library/servers.h"
#include "client/library/trackd.h"
#include "proto/memory.h"

typedef struct td_call td_call;

/* Reads the body of a successful response into `call->result`. TD_UNAVAILABLE moves on to another server, and
 * TD_INVALID_ARGUMENT means that the body is malformed. */
typedef td_code td_response_reader(td_call *call, td_error *error);

/* What is asked, and who is told. */
typedef struct {
    const char *method;
    td_response_reader *read;
    void *result; /* a trackd_reply, if the call is submitted */
    int timeout_ms;
    bool retries;
    trackd_callback *callback;
    void *context;
} td_question;

struct td_call {
    TAILQ_ENTRY(td_call) link;
    LIST_ENTRY(td_call) by_ticket;
    td_servers *servers;
    td_question question;
    td_buffer request, response;
    trackd_ticket ticket; /* 0 if a thread is waiting for `ended` */
    sem_t ended;
    atomic_bool cancelled;
    int64_t started_us, deadline_us;
    int attempts, harm;
    bool met_busy_server;
    td_error error;
    td_error refusal; /* the latest that another server might not repeat; TD_OK if there was none */

    /* Of the latest attempt. */
    td_server *server;
    int64_t sent_us;
    bool sent_whole;
    CURL *curl;
    struct curl_slist *headers;
    long grpc_status;
    char grpc_message[3 * sizeof((td_error){0}.message)];
    char
        tensor[3 * sizeof((td_error){0}.tensor)]; /* that a refusal names, percent-encoded like the message */
    int64_t row;
    char curl_message[CURL_ERROR_SIZE];

    td_trial trials[]; /* one for each server */
};

typedef TAILQ_HEAD(td_calls, td_call) td_calls;

#endif
