/* One attempt at a call: an HTTP request to one server, and the meaning of what came back. */
#ifndef TD_CLIENT_LIBRARY_ATTEMPT_H
#define TD_CLIENT_LIBRARY_ATTEMPT_H

#include "client/library/call.h"

/* What the user has set for all of a client's requests. */
typedef struct {
    char *authorization;      /* the whole Authorization header, or NULL */
    char *ca_file;            /* the certificates to trust, or NULL for the system's */
    int retry_ms, attempt_ms; /* TRACKD_RETRY_MS and TRACKD_ATTEMPT_MS */
} td_client_settings;

/* Returns a libcurl handle with the options that every request has, or NULL if memory has run out. */
CURL *td_transfer_new(void);
/* Points a handle at a server's path, which is `folder` followed by `name`. Returns false if memory has run
 * out. */
bool td_transfer_aim(CURL *curl, const td_server *server, const char *folder, const char *name,
                     const char *ca_file);

/* Sets up `call->curl` to send the request to `call->server`. `left_ms` is the time until the call's
 * deadline, or 0 if it has none. Connecting may take only this server's share of that, out of
 * `server_count`. */
td_code td_attempt_prepare(td_call *call, const td_client_settings *settings, long left_ms,
                           size_t server_count, td_error *error);
/* Decodes the response of a transfer that has ended with `outcome`, or fails with the reason that there is
 * none. */
td_code td_attempt_conclude(td_call *call, CURLcode outcome, td_error *error);
/* What happened to a server after it had received a whole request. It may be a sign that the event itself
 * brings servers down. */
typedef enum { TD_UNHARMED, TD_CONNECTION_LOST, TD_DEVICE_FAILED, TD_TIMED_OUT } td_harm;
/* Judges an attempt that ended as TD_UNAVAILABLE. */
td_harm td_attempt_harm(const td_call *call, CURLcode outcome);
/* Whether a server would fail in this way however often it was asked, as with a bad certificate. */
bool td_attempt_is_hopeless(CURLcode outcome);

#endif
