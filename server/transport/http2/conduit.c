#include "server/transport/http2/conduit.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "server/http/pieces.h"
#include "server/transport/greeting.h"

static bool start_tls(td_conduit *self, const td_certificate *certificate)
{
    if (gnutls_init(&self->tls, GNUTLS_SERVER | GNUTLS_NONBLOCK | GNUTLS_NO_SIGNAL) < 0) {
        self->tls = NULL;
        return false;
    }
    td_certificate_present(certificate, self->tls);
    gnutls_transport_set_int(self->tls, self->socket);
    self->is_shaking_hands = true;
    const gnutls_datum_t name = {(unsigned char *)TD_HTTP2_ALPN, strlen(TD_HTTP2_ALPN)};
    return gnutls_priority_set_direct(self->tls, TD_TLS_VERSIONS, NULL) == 0 &&
           gnutls_alpn_set_protocols(self->tls, &name, 1, GNUTLS_ALPN_MANDATORY) == 0;
}

bool td_conduit_open(td_conduit *conduit, int socket, const td_certificate *certificate)
{
    *conduit = (td_conduit){socket};
    const int on = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on); /* an open stream may be idle for ever */
    const bool started = !certificate || start_tls(conduit, certificate);
    td_conduit_trim(conduit);
    return started;
}

void td_conduit_close(td_conduit *conduit)
{
    if (conduit->tls)
        gnutls_deinit(conduit->tls);
    td_buffer_free(&conduit->outbox);
    close(conduit->socket);
}

static td_conduit_result result_of_tls(ssize_t status)
{
    return status >= 0                                                  ? TD_CONDUIT_DONE
           : status == GNUTLS_E_AGAIN || status == GNUTLS_E_INTERRUPTED ? TD_CONDUIT_BLOCKED
                                                                        : TD_CONDUIT_BROKEN;
}

td_conduit_result td_conduit_shake_hands(td_conduit *conduit)
{
    if (!conduit->is_shaking_hands)
        return TD_CONDUIT_DONE;
    const int status = gnutls_handshake(conduit->tls);
    conduit->is_shaking_hands = status < 0;
    if (result_of_tls(status) == TD_CONDUIT_BROKEN)
        gnutls_alert_send_appropriate(conduit->tls, status);
    return result_of_tls(status);
}

bool td_conduit_waits_to_write(const td_conduit *conduit)
{
    return conduit->is_shaking_hands ? gnutls_record_get_direction(conduit->tls) == 1
                                     : conduit->outbox.size > 0;
}

/* Reads only whole records, so that GnuTLS never holds bytes that epoll would not report. A request to
 * renegotiate, which HTTP/2 forbids, ends the connection. */
static ssize_t read_records(const td_conduit *self, uint8_t *space, size_t room)
{
    size_t size = 0;
    while (room - size >= TD_TLS_RECORD_BYTES) {
        const ssize_t got = gnutls_record_recv(self->tls, space + size, room - size);
        if (got <= 0) /* once it has ended, nothing that was read can be answered */
            return result_of_tls(got) == TD_CONDUIT_BLOCKED ? (ssize_t)size : -1;
        size += (size_t)got;
    }
    return (ssize_t)size;
}

ssize_t td_conduit_read(td_conduit *conduit, struct iovec spaces[2])
{
    if (conduit->tls)
        return read_records(conduit, spaces[1].iov_base, spaces[1].iov_len);
    const ssize_t size =
        spaces[0].iov_len > 0
            ? recvmsg(conduit->socket, &(struct msghdr){.msg_iov = spaces, .msg_iovlen = 2}, 0)
            : recv(conduit->socket, spaces[1].iov_base, spaces[1].iov_len, 0);
    return size > 0 ? size : size < 0 && errno == EAGAIN ? 0 : -1;
}

static td_conduit_result send_some(td_conduit *self)
{
    struct iovec pieces[TD_MAX_PIECES];
    const size_t count = td_pieces_list(&self->outbox, self->sent, SIZE_MAX, pieces);
    const ssize_t size =
        self->tls
            ? gnutls_record_send(self->tls, pieces[0].iov_base, pieces[0].iov_len)
            : sendmsg(self->socket, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = count}, MSG_NOSIGNAL);
    self->sent += (size_t)TD_MAX(size, 0);
    if (self->tls)
        return result_of_tls(size);
    if (size < 0 && errno != EAGAIN)
        return TD_CONDUIT_BROKEN;
    return self->sent < td_pieces_size(&self->outbox) ? TD_CONDUIT_BLOCKED : TD_CONDUIT_DONE;
}

td_conduit_result td_conduit_flush(td_conduit *conduit)
{
    while (conduit->sent < td_pieces_size(&conduit->outbox)) {
        const td_conduit_result result = send_some(conduit);
        if (result != TD_CONDUIT_DONE)
            return result;
    }
    conduit->sent = conduit->outbox.size = conduit->loans.count = 0;
    return TD_CONDUIT_DONE;
}

void td_conduit_trim(td_conduit *conduit)
{
    td_buffer_free(&conduit->outbox);
    if (!conduit->tls) /* with TLS, each piece would be a record */
        conduit->outbox.loans = &conduit->loans;
}

void td_conduit_finish(td_conduit *conduit)
{
    if (conduit->tls)
        gnutls_bye(conduit->tls, GNUTLS_SHUT_WR);
    shutdown(conduit->socket, SHUT_WR);
}

bool td_conduit_has_delivered(const td_conduit *conduit)
{
    int unacknowledged = 0;
    ioctl(conduit->socket, SIOCOUTQ, &unacknowledged);
    return unacknowledged == 0;
}
