/* A session is one HTTP/2 connection. nghttp2 reads and writes its frames; this moves their bytes, holds the
 * client to its limits, and ends the connection in good order. One thread at a time may use a session. */
#ifndef TD_SERVER_TRANSPORT_HTTP2_SESSION_H
#define TD_SERVER_TRANSPORT_HTTP2_SESSION_H

#include "server/http/call.h"
#include "server/http/certificate.h"
#include "server/transport/http2/mailbox.h"
#include "server/transport/listener.h"

typedef struct td_session td_session;

/* Takes over the arrival's socket and connection. `certificate` is NULL for no TLS. Jobs that end are posted
 * to `mailbox`, and td_stream_job_ended then returns `owner`. Returns NULL, having closed the connection, if
 * memory has run out, or the daemon is draining and the peer is no proxy. */
td_session *td_session_open(const td_service *service, const td_arrival *arrival,
                            const td_certificate *certificate, td_mailbox *mailbox, void *owner);
/* Closes the connection at once, and cancels its jobs. Their letters will still come. */
void td_session_close(td_session *session);

/* Reads some of what has come, if `readable`, and sends what it can. Call it when the socket is ready, and
 * after any of the functions below or td_stream_job_ended. Returns false if the session should be closed. */
bool td_session_serve(td_session *session, bool readable);
/* Whether the session has something to send that the socket would not take. */
bool td_session_waits_to_write(const td_session *session);

/* Acts on the time limits. Call it several times a second. */
void td_session_check_times(td_session *session);
/* Asks the client to go elsewhere, and finishes the calls that it made before it knew. */
void td_session_ask_to_leave(td_session *session);
/* Does that if the session is over a second old, and has not been asked already. Returns whether it did. */
bool td_session_make_room(td_session *session);
/* Takes no more calls, without waiting for the client to know. */
void td_session_refuse_calls(td_session *session);
/* Whether the session began before the daemon started to drain, and still takes events. */
bool td_session_takes_events(const td_session *session);

#endif
