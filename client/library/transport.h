/* libcurl's multi interface on epoll, whose cost does not grow with the transfers in flight. For one thread.
 */
#ifndef TD_CLIENT_LIBRARY_TRANSPORT_H
#define TD_CLIENT_LIBRARY_TRANSPORT_H

#include <curl/curl.h>
#include <stdbool.h>
#include <sys/epoll.h>

#include "common/error.h"
#include "proto/memory.h"

typedef struct {
    CURLM *multi;
    int epoll, bell;
    td_buffer is_socket; /* a byte for each descriptor */
    int64_t due_us;      /* of libcurl's timer */
    struct epoll_event ready[64];
    int ready_count;
} td_transport;

/* Call td_transport_close afterwards, even on failure. */
td_code td_transport_open(td_transport *transport, td_error *error);
void td_transport_close(td_transport *transport);
/* In a child after fork: closes its copies of the descriptors, and says nothing on the parent's connections.
 */
void td_transport_abandon(td_transport *transport);

td_code td_transport_add(td_transport *transport, CURL *curl, td_error *error);
void td_transport_remove(td_transport *transport, CURL *curl);

/* Sleeps until there is work, the bell rings or the time comes. It does not enter libcurl. */
void td_transport_wait(td_transport *transport, int64_t until_us);
/* Ends a wait. For any thread. */
void td_transport_ring(const td_transport *transport);
/* Moves the bytes that the last wait found ready. */
void td_transport_work(td_transport *transport);
/* A transfer that has ended, or NULL. */
CURL *td_transport_next_ended(td_transport *transport, CURLcode *outcome);

#endif
