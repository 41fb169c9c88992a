/* What a client holds. Locks are taken in this order: the list of clients, `working`, `lock`. */
#ifndef TD_CLIENT_LIBRARY_CLIENT_H
#define TD_CLIENT_LIBRARY_CLIENT_H

#include <limits.h>
#include <pthread.h>

#include "client/library/attempt.h"

typedef struct td_loop td_loop;

struct trackd_client {
    LIST_ENTRY(trackd_client) link;

    /* Held whenever the client's thread is in libcurl, so that fork never finds it there. */
    pthread_mutex_t working;
    td_servers servers;
    td_client_settings settings;

    /* Held briefly, for these and for the loop's lists. */
    pthread_mutex_t lock;
    td_loop *loop; /* NULL until this process makes a call */
    int max_in_flight;
    trackd_ticket last_ticket;
    int results_ready; /* an eventfd, or -1 until it is needed */
};

/* Passes an outcome on to the library's user. */
trackd_status td_report(td_code code, const td_error *failure, trackd_error *error);

#endif
