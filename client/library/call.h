/* A call is one request to the servers, from when it is made until one of them answers it or it fails. It may
 * take several attempts. Calls are reused, so that their buffers need not be allocated and faulted in
 * again. */
#ifndef TD_CLIENT_LIBRARY_CALL_H
#define TD_CLIENT_LIBRARY_CALL_H

#include <curl/curl.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "client/library/servers.h"
#include "common/buffer.h"

typedef struct td_call td_call;

/* How a submitted call ended. */
typedef struct {
    uint64_t ticket;
    void *result; /* that of its td_call_spec, which whoever gets this must release, even after a failure */
    td_error error;
} td_call_end;

/* Decodes the body of a successful response into `call->spec.result`. If it returns TD_UNAVAILABLE, another
 * server is tried. TD_INVALID_ARGUMENT means that the body is malformed. */
typedef td_code td_response_reader(td_call *call, td_error *error);

/* What a call asks for, and what to do with the response. */
typedef struct {
    const char *method; /* the protocol's name for it, such as "ModelInfer" */
    td_response_reader *read;
    void *result;   /* where `read` puts what it decodes */
    int timeout_ms; /* over all attempts; 0 means no limit */
    bool retries;   /* a server that has failed may be tried again */
    /* For a submitted call. `on_end` runs on the loop's thread; if it is NULL, the call waits for
     * td_loop_collect. `release` frees the result of a call that is never collected. */
    void (*on_end)(const td_call_end *end);
    void (*release)(void *result);
} td_call_spec;

struct td_call {
    TAILQ_ENTRY(td_call) link;     /* in whichever td_calls holds it now */
    LIST_ENTRY(td_call) by_ticket; /* in the list of submitted calls, through which it can be cancelled */
    td_servers *servers;
    td_call_spec spec;
    td_buffer request, response; /* the HTTP bodies */
    uint64_t ticket;             /* 0 unless it was submitted */
    sem_t ended;                 /* wakes the thread that waits for a call with no ticket */
    atomic_bool cancelled;
    int64_t started_us, deadline_us; /* on td_now_us's clock; the deadline may be TD_NEVER */
    int attempts;
    int harm;             /* grows each time a server fails while it holds this call; see td_attempt_harm */
    bool met_busy_server; /* some server answered that it was full or draining */
    td_error error;       /* the outcome of the latest attempt, and in the end of the call */
    td_error refusal; /* the latest refusal that another server might not repeat; its code is TD_OK if none */

    /* The latest attempt. */
    td_server *server;
    int64_t sent_us;
    bool sent_whole; /* all of the request has left, so the server may have acted on it */
    CURL *curl;
    struct curl_slist *headers;
    char curl_message[CURL_ERROR_SIZE];

    /* The headers of a refusal. The texts are percent-encoded, which takes up to three bytes for one. */
    long grpc_status;
    char grpc_message[3 * sizeof((td_error){0}.message)];
    char tensor[3 * sizeof((td_error){0}.tensor)];
    int64_t row;

    td_trial trials[]; /* how each of `servers` has treated this call */
};

typedef TAILQ_HEAD(td_calls, td_call) td_calls;

#endif
