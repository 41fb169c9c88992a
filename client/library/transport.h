/* Runs many HTTP transfers at once, by libcurl's multi interface over epoll, whose cost does not grow with
 * their number. Only one thread may use a transport, except for td_transport_wake. */
#ifndef TD_CLIENT_LIBRARY_TRANSPORT_H
#define TD_CLIENT_LIBRARY_TRANSPORT_H

#include <curl/curl.h>
#include <stdbool.h>
#include <sys/epoll.h>

#include "common/buffer.h"
#include "common/error.h"

typedef struct {
    CURLM *multi;
    int epoll;
    int wake_descriptor; /* an eventfd, which td_transport_wake writes to */
    td_buffer is_socket; /* a flag for each descriptor number: whether it is one of libcurl's sockets */
    int64_t due_us;      /* when libcurl's timer expires, or TD_NEVER */
    struct epoll_event ready[64]; /* from the last wait; any more are found by the next */
    int ready_count;
} td_transport;

/* Call td_transport_close afterwards, even after a failure. */
td_code td_transport_open(td_transport *transport, td_error *error);
void td_transport_close(td_transport *transport);
/* In a child after fork: closes its copies of the descriptors, and says nothing on the parent's
 * connections. */
void td_transport_abandon(td_transport *transport);

/* Starts a transfer. The handle stays the caller's. */
td_code td_transport_add(td_transport *transport, CURL *curl, td_error *error);
/* Removes a transfer. If it had not ended, its connection is closed. */
void td_transport_remove(td_transport *transport, CURL *curl);

/* Sleeps until a socket is ready, libcurl's timer expires, td_transport_wake is called, or `until_us` comes.
 * It does not enter libcurl, so it needs no lock. */
void td_transport_wait(td_transport *transport, int64_t until_us);
/* Ends the current or the next td_transport_wait. Any thread may call it. */
void td_transport_wake(const td_transport *transport);
/* Moves the bytes that the last wait found ready. */
void td_transport_work(td_transport *transport);
/* Returns a transfer that has ended, and sets its outcome; or NULL if there are no more. */
CURL *td_transport_next_ended(td_transport *transport, CURLcode *outcome);

#endif
