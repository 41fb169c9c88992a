/* A conduit moves the bytes of one HTTP/2 connection, through TLS if there is any. Nothing here blocks. */
#ifndef TD_SERVER_TRANSPORT_HTTP2_CONDUIT_H
#define TD_SERVER_TRANSPORT_HTTP2_CONDUIT_H

#include <gnutls/gnutls.h>
#include <sys/uio.h>

#include "common/buffer.h"
#include "server/http/certificate.h"

/* The most bytes in a TLS record. A read must have room for this many. */
enum { TD_TLS_RECORD_BYTES = 16 << 10 };

typedef enum { TD_CONDUIT_DONE, TD_CONDUIT_BLOCKED, TD_CONDUIT_BROKEN } td_conduit_result;

/* It points into itself, so it must not move. */
typedef struct {
    int socket;
    gnutls_session_t tls; /* NULL for plain HTTP/2 */
    bool is_shaking_hands;
    td_buffer outbox; /* what is to be sent. Add to it only while `sent` is 0; what is lent must last until it
                         is empty */
    td_loans loans;
    size_t sent;
} td_conduit;

/* Takes over a non-blocking socket. `certificate` is NULL for no TLS. Returns false if memory has run out;
 * the conduit must be closed even then. */
bool td_conduit_open(td_conduit *conduit, int socket, const td_certificate *certificate);
void td_conduit_close(td_conduit *conduit);

/* Goes on with the TLS handshake, if it is unfinished. */
td_conduit_result td_conduit_shake_hands(td_conduit *conduit);
/* Whether the conduit is waiting for the socket to take more. */
bool td_conduit_waits_to_write(const td_conduit *conduit);

/* Fills `spaces[0]`, which must be empty with TLS, and then `spaces[1]`. Returns the bytes read, which is 0
 * if none have come, or -1 if the connection has ended. */
ssize_t td_conduit_read(td_conduit *conduit, struct iovec spaces[2]);
/* Sends the outbox, and empties it once all has gone. */
td_conduit_result td_conduit_flush(td_conduit *conduit);
/* Frees the memory of an empty outbox. */
void td_conduit_trim(td_conduit *conduit);

/* Tells the peer that no more will be sent. */
void td_conduit_finish(td_conduit *conduit);
/* Whether the peer has acknowledged all that was sent. Until then, closing the socket could lose some. */
bool td_conduit_has_delivered(const td_conduit *conduit);

#endif
