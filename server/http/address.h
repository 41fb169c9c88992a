/* The address that the daemon listens on. */
#ifndef TD_SERVER_HTTP_ADDRESS_H
#define TD_SERVER_HTTP_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>

#include "common/error.h"

typedef struct {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    socklen_t size;
    char text[80]; /* numeric HOST:PORT */
} td_address;

/* Reads HOST:PORT or [IPV6]:PORT. Refuses an address other than loopback, unless `open_allowed`. */
td_code td_address_resolve(const char *text, bool open_allowed, td_address *address, td_error *error);
/* Opens a listening socket, which the caller closes. Port 0 becomes the port that was chosen. */
td_code td_address_listen(td_address *address, int *listener, td_error *error);

#endif
