/* One attempt at a call: an HTTP request to one server, and the meaning of what came back. */
#ifndef TD_CLIENT_LIBRARY_ATTEMPT_H
#define TD_CLIENT_LIBRARY_ATTEMPT_H

#include "client/library/call.h"

typedef struct {
    char *authorization; /* the whole header, or NULL */
    char *ca_file;
    int retry_ms, attempt_ms;
} td_client_settings;

/* A transfer with the options that all of the library's have; or NULL. */
CURL *td_handle_new(void);
/* Points it at a path, given in two parts. False if memory has run out. */
bool td_handle_aim(CURL *curl, const td_server *server, const char *folder, const char *name,
                   const char *ca_file);

/* Sets up `call->curl` for `call->server`. `left_ms` is 0 for no limit. */
td_code td_attempt_prepare(td_call *call, const td_client_settings *settings, long left_ms,
                           size_t server_count, td_error *error);
/* Reads the response, or says why there is none. */
td_code td_attempt_conclude(td_call *call, CURLcode outcome, td_error *error);
/* For an attempt that ended as TD_UNAVAILABLE: what became of a server that had the whole request. */
typedef enum { TD_UNHARMED, TD_CONNECTION_LOST, TD_DEVICE_FAILED, TD_TIMED_OUT } td_harm;
td_harm td_attempt_harm(const td_call *call, CURLcode outcome);
/* Whether this server would fail in the same way however often it was asked. */
bool td_attempt_is_hopeless(CURLcode outcome);

#endif
