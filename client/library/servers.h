/* A client's servers, what it has learnt of their load and health, and the choice between them. All times are
 * on td_now_us's clock. The caller provides the locking. */
#ifndef TD_CLIENT_LIBRARY_SERVERS_H
#define TD_CLIENT_LIBRARY_SERVERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

typedef struct {
    char *url;
    bool is_local;            /* it is on this machine, and so is never reached through a proxy */
    int in_flight;            /* this client's calls that it holds */
    int64_t batches_ahead;    /* other clients' work in its queue, as its last reply showed */
    int64_t measured_us;      /* when that reply came */
    int failures;             /* since its last answer; each doubles the next pause */
    int64_t paused_until_us;  /* after a failure, a call that can wait is not sent there before this */
    int64_t shunned_until_us; /* after it wasted a call's time, any other server is preferred until this */
    td_error last_failure;

    /* For liveness.h. */
    int64_t heard_us;        /* when it last sent any part of an answer */
    int64_t silent_since_us; /* the same; or, if later, when it was given a call while it held none */
    void *liveness_check;    /* the libcurl handle of a check that is under way, or NULL */
    int64_t asked_us;        /* when the last check began */
    bool is_frozen;          /* it left the last check unanswered, and has sent nothing since */
} td_server;

typedef struct {
    td_server *items;
    size_t count;
    size_t favourite;               /* the server that last succeeded, which is preferred while it is idle */
    int64_t batch_us;               /* the recent mean time that a batch takes, on any server */
    unsigned short random_state[3]; /* for nrand48 */
} td_servers;

/* How one server has treated one call. */
typedef enum {
    TD_UNTRIED,
    TD_TRIED,   /* it failed, but may do better later */
    TD_HOPELESS /* it would fail again, and is not retried */
} td_trial;

/* Parses a comma-separated list of URLs. Call td_servers_close afterwards, even after a failure. */
td_code td_servers_open(td_servers *servers, const char *urls, td_error *error);
void td_servers_close(td_servers *servers);
/* For a child after fork: forgets the parent's calls, and reseeds so that the two do not choose alike. */
void td_servers_restart(td_servers *servers);

/* Returns the best server for a call's next attempt. `trials` has an entry for each server, or is NULL for a
 * new call. A server that was tried is chosen again only if its pause ends before `retry_until_us`. If it
 * returns NULL, `*ask_again_us` is when a server will be free, or TD_NEVER if the call should fail. */
td_server *td_servers_choose(td_servers *servers, const td_trial *trials, int64_t now_us,
                             int64_t retry_until_us, int64_t *ask_again_us);

/* Whether a call that is stuck on a frozen server has another to go to. With `may_retry`, one that it has
 * tried already will do. */
bool td_servers_offer_escape(const td_servers *servers, const td_trial *trials, bool may_retry);

/* Records that bytes came from a server, which is therefore not frozen. */
void td_server_note_life(td_server *server, int64_t now_us);
/* Records that a server answered a call or refused it for good. Either ends its pause. */
void td_servers_note_answer(td_servers *servers, td_server *server, bool succeeded);
/* Estimates a server's queue from the times in a reply. That reply's call must still count in `in_flight`. */
void td_servers_note_queue(td_servers *servers, td_server *server, int64_t queue_us, int64_t compute_us,
                           int64_t now_us);
/* Records that a server was unreachable or busy, and pauses it. `wasted_us` is how long it kept the call
 * without answering, or 0 if it refused the call. */
void td_servers_note_failure(td_servers *servers, td_server *server, int64_t wasted_us, int64_t now_us);

#endif
