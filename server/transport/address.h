/* An address that the daemon listens on. */
#ifndef TD_SERVER_TRANSPORT_ADDRESS_H
#define TD_SERVER_TRANSPORT_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>

#include "common/error.h"

typedef struct {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    socklen_t size; /* of the member that is in use */
    char text[80];  /* the address as numeric HOST:PORT, for messages */
} td_address;

/* Resolves HOST:PORT or [IPV6]:PORT. Unless `open_allowed`, an address that is not loopback fails with
 * TD_FAILED_PRECONDITION, so that a daemon with no tokens is not exposed by mistake. */
td_code td_address_resolve(const char *text, bool open_allowed, td_address *address, td_error *error);
/* Opens a non-blocking listening socket, which the caller closes. If the address has port 0, it is updated to
 * the port that the system chose. */
td_code td_address_listen(td_address *address, int *listener, td_error *error);

#endif
