/* A client's servers, what it has learnt of them, and the choice between them. Times are td_now_us's. */
#ifndef TD_CLIENT_LIBRARY_SERVERS_H
#define TD_CLIENT_LIBRARY_SERVERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

typedef struct {
    char *url;
    bool is_local;
    int in_flight;
    int64_t batches_ahead, measured_us; /* other clients' work, as the last reply showed it, and when */
    int failures;                       /* in a row */
    int64_t paused_until_us;            /* nothing is sent before this */
    int64_t shunned_until_us;           /* and before this, only what no other server can take */
    td_error last_failure;

    int64_t heard_us;        /* when it last sent any of an answer */
    int64_t silent_since_us; /* then, or when it was given a call while it had none */
    void *question;          /* the transfer that asks whether it is alive, or NULL */
    int64_t asked_us;
    bool is_frozen; /* it left the last such question unanswered, and has sent nothing since */
} td_server;

typedef struct {
    td_server *items;
    size_t count;
    size_t favourite;       /* the last to succeed, which wins a tie */
    int64_t batch_us;       /* the recent mean */
    unsigned short dice[3]; /* for nrand48 */
} td_servers;

/* One call's history with one server. */
typedef enum { TD_UNTRIED, TD_TRIED, TD_HOPELESS } td_trial;

/* Call td_servers_close afterwards, even on failure. */
td_code td_servers_open(td_servers *servers, const char *urls, td_error *error);
void td_servers_close(td_servers *servers);
/* For a new process: nothing is in flight, and its random choices are its own. */
void td_servers_restart(td_servers *servers);

/* The server for a call's next attempt; one that is tried again must be free before `retry_until_us`. If
 * there is none, sets `ask_again_us`, which is TD_NEVER if the call should fail. `trials` is NULL for a new
 * call. */
td_server *td_servers_choose(td_servers *servers, const td_trial *trials, int64_t now_us,
                             int64_t retry_until_us, int64_t *ask_again_us);

/* Whether a call that a frozen server holds has somewhere better to go. */
bool td_servers_offer_escape(const td_servers *servers, const td_trial *trials, bool may_retry);

void td_server_note_life(td_server *server, int64_t now_us);
void td_servers_note_answer(td_servers *servers, td_server *server, bool succeeded);
/* From a reply whose call is still in flight. */
void td_servers_note_queue(td_servers *servers, td_server *server, int64_t queue_us, int64_t compute_us,
                           int64_t now_us);
/* `wasted_us` is how long the server kept a call without answering it; 0 if it refused. */
void td_servers_note_failure(td_servers *servers, td_server *server, int64_t wasted_us, int64_t now_us);

#endif
