/* Takes an HTTP/2 connection through a session, the queue and the models. The input's first byte says after
 * which of its parts the client is asked to leave, or 0 for never. The rest are the client's frames, after
 * its preface and settings. */
#include <assert.h>
#include <sched.h>
#include <unistd.h>

#include "server/transport/http2/session.h"
#include "server/transport/http2/stream.h"
#include "tests/fuzz/request.h"

static const char preface[] = NGHTTP2_CLIENT_MAGIC "\0\0\0\4\0\0\0\0\0";
/* It is never closed, since a worker may still ring it after its letter has been read. */
static td_mailbox mailbox;

static void read_letters(void)
{
    for (td_letter *letter = td_mailbox_take(&mailbox), *next = NULL; letter; letter = next) {
        next = letter->next;
        td_stream_job_ended(letter);
    }
}

/* Returns false if the session has ended. */
static bool deliver(td_session *session, int client, const void *bytes, size_t size)
{
    const ssize_t sent = send(client, bytes, size, MSG_NOSIGNAL);
    assert(sent == (ssize_t)size);
    read_letters();
    td_session_check_times(session);
    const bool is_open = td_session_serve(session, true);
    for (char replies[1 << 16]; read(client, replies, sizeof replies) > 0;)
        ;
    return is_open;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    td_greeting_protocol(data, size, true);
    const td_service *service = fuzz_service();
    int sockets[2];
    const bool opened = socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets) == 0 &&
                        (mailbox.end || td_mailbox_open(&mailbox));
    assert(opened);
    td_arrival arrival = {sockets[0], .peer.v4.sin_family = AF_INET};
    arrival.connection = td_connection_add(service->connections, arrival.socket, &arrival.peer.any);
    td_session *session = td_session_open(service, &arrival, NULL, &mailbox, NULL);

    bool is_open = deliver(session, sockets[1], preface, sizeof preface - 1);
    size_t step = 1 + size % 7; /* parts that grow, from a few bytes */
    for (size_t at = 1, part = 1; is_open && at < size; at += step, step += step / 2 + 1, part++) {
        is_open = deliver(session, sockets[1], data + at, TD_MIN(step, size - at));
        if (part == data[0])
            td_session_ask_to_leave(session);
    }
    for (int turn = 0; is_open && turn < 100 && service->traffic->accepted > 0; turn++) {
        sched_yield(); /* lets the worker answer, before the client goes */
        is_open = deliver(session, sockets[1], "", 0);
    }
    td_session_close(session);
    for (; service->traffic->accepted > 0; sched_yield())
        read_letters();
    close(sockets[1]);
    fuzz_check_at_rest();
    return 0;
}
