/* A client's thread, and the passing of calls to it and back. */
#ifndef TD_CLIENT_LIBRARY_LOOP_H
#define TD_CLIENT_LIBRARY_LOOP_H

#include "client/library/client.h"

/* Writes the body of a request. It runs on the caller's thread, with no lock held. */
typedef td_code td_request_writer(const void *source, td_buffer *request, td_error *error);

/* Waits for the call to end. */
td_code td_loop_ask(trackd_client *client, const td_question *question, td_request_writer *write,
                    const void *source, td_error *error);
/* Does not wait. On success, the loop owns `question->result`, and hands it over in a trackd_result. */
td_code td_loop_submit(trackd_client *client, const td_question *question, td_request_writer *write,
                       const void *source, trackd_ticket *ticket, td_error *error);

/* Cancels every call, and frees the client's loop if it has one. */
void td_loop_stop(trackd_client *client);
/* In a child after fork, where the thread does not exist. Accepts NULL. */
void td_loop_abandon(td_loop *loop);

#endif
