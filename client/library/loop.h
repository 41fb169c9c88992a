/* The thread that does all of one client's network work, and the passing of calls to it and back. Any thread
 * may call these functions. The loop's locks are taken in the order `working`, then `lock`. */
#ifndef TD_CLIENT_LIBRARY_LOOP_H
#define TD_CLIENT_LIBRARY_LOOP_H

#include <pthread.h>

#include "client/library/attempt.h"

/* The thread, its connections and its calls. A child of fork cannot use its parent's, and starts another. */
typedef struct td_loop_thread td_loop_thread;

typedef struct {
    /* Guards `servers` and `settings`. The thread holds it whenever it is in libcurl, so that holding it
     * across a fork keeps libcurl's state whole. */
    pthread_mutex_t working;
    td_servers servers;
    td_client_settings settings;

    /* Guards what follows, and the thread's lists of calls. It is held only briefly. */
    pthread_mutex_t lock;
    td_loop_thread *thread; /* NULL until this process makes a call */
    int max_in_flight;      /* the most submitted calls whose results have not been handed over */
    uint64_t last_ticket;
    int results_ready; /* an eventfd that is readable while td_loop_collect has a result; -1 until needed */
} td_loop;

/* Sets up a loop for a comma-separated list of servers. Its thread starts with the first call. Call
 * td_loop_close afterwards, even after a failure. */
td_code td_loop_open(td_loop *loop, const char *urls, td_error *error);
/* Cancels every call, and waits for the thread to end. */
void td_loop_stop(td_loop *loop);
/* Frees what a loop holds. It must have been stopped. */
void td_loop_close(td_loop *loop);

/* Takes both locks, as must be done before a fork; and releases them. */
void td_loop_lock(td_loop *loop);
void td_loop_unlock(td_loop *loop);
/* For a child after fork, with both locks held. Forgets the parent's thread and calls, and closes the child's
 * copies of its connections. */
void td_loop_restart_in_child(td_loop *loop);

/* Encodes `source` as the body of a request. It runs on the caller's thread, with no lock held. */
typedef td_code td_request_writer(const void *source, td_buffer *request, td_error *error);

/* Makes a call, and waits for it to end. It fails on the loop's own thread, which would wait for itself. */
td_code td_loop_call(td_loop *loop, const td_call_spec *spec, td_request_writer *write, const void *source,
                     td_error *error);
/* Starts a call, and returns at once. On success, the loop owns `spec->result` until it hands that over in a
 * td_call_end. */
td_code td_loop_submit(td_loop *loop, const td_call_spec *spec, td_request_writer *write, const void *source,
                       uint64_t *ticket, td_error *error);
/* Ends a submitted call with TD_CANCELLED, unless it has ended already. */
void td_loop_cancel(td_loop *loop, uint64_t ticket);
/* Takes the oldest submitted call that has ended and has no `on_end`. Returns false if there is none within
 * `wait_ms`, where -1 means no limit. */
bool td_loop_collect(td_loop *loop, int wait_ms, td_call_end *end);
/* Gives `results_ready`, and opens it if need be. */
td_code td_loop_descriptor(td_loop *loop, int *descriptor, td_error *error);

#endif
