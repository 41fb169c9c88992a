#include "config.h"

#include "server/transport/http2/session.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/transport/http2/conduit.h"
#include "server/transport/http2/stream.h"

enum {
    MAX_FRAME_IN = 1 << 20,    /* the larger a client's frames, the more is read in place at a time */
    MAX_FRAME_OUT = 256 << 10, /* nghttp2 keeps a buffer of the largest that has been sent */
    FRAME_HEAD_BYTES = 9,
    READ_BYTES = 256 << 10,         /* for one read, unless it goes straight into a tensor */
    MIN_IN_PLACE_BYTES = 24 << 10,  /* below this, copying costs less than a system call for each frame */
    AFTER_IN_PLACE_BYTES = 1 << 10, /* what such a read may add, to learn where the next frame goes */
    TURN_BYTES = 2 << 20,           /* what one connection may read before the others get a turn */
    OUTBOX_BYTES = 128 << 10,       /* what is copied together for one write, beside what is lent */
    KEPT_OUTBOX_BYTES = 4 << 10,    /* an idle connection frees a larger outbox */
    SPARE_FRAMES = 1000,            /* frames that may wait to be sent, beyond what its streams need */
    NOTICE_US = TD_US_PER_S,        /* how long a client has to show that it has seen the first GOAWAY */
    CLOSABLE_AGE_US = TD_US_PER_S,  /* at the limit of connections, older ones are asked to make room */
};

typedef enum {
    OPEN,
    WARNED,    /* the first GOAWAY has been sent, which turns no call away */
    REFUSING,  /* so has the second, which names the last call that will be answered */
    LINGERING, /* all has been written, and must reach the client before the socket is closed */
    ENDED,
} stage;

struct td_session {
    td_streams streams;
    td_conduit conduit;
    stage stage;
    /* These times are on the clock of td_connections_now_us. */
    int64_t stage_since_us, used_us; /* the second is when a call last ended */
    int64_t outbox_since_us;         /* when the socket first refused part of the outbox, or TD_NEVER */
    int64_t resets_paid_us; /* when the resets so far will have been made up for, at max_resets_per_s */
    int32_t frame_stream;   /* of the DATA frame that is arriving */
    size_t frame_left;      /* its bytes that are still to come; 0 if it is padded */
};

static int64_t now_us(const td_session *self)
{
    return td_connections_now_us(self->streams.service->connections);
}

static void require(td_session *self, int status)
{
    self->streams.has_failed = self->streams.has_failed || status != 0;
}

static void enter(td_session *self, stage next)
{
    self->stage = next;
    self->stage_since_us = now_us(self);
    if (next >= REFUSING && self->streams.takes_events) {
        self->streams.takes_events = false;
        self->streams.service->traffic->open--;
    }
}

static void refuse_calls(td_session *self, uint32_t code, const char *reason)
{
    if (self->stage >= REFUSING)
        return;
    nghttp2_session *framer = self->streams.framer;
    enter(self, self->conduit.is_shaking_hands ? ENDED : REFUSING);
    require(self,
            nghttp2_submit_goaway(framer, NGHTTP2_FLAG_NONE, nghttp2_session_get_last_proc_stream_id(framer),
                                  code, (const uint8_t *)reason, strlen(reason)));
    td_streams_wind_down(&self->streams);
}

void td_session_refuse_calls(td_session *session)
{
    refuse_calls(session, NGHTTP2_NO_ERROR, "");
}

void td_session_ask_to_leave(td_session *session)
{
    if (session->stage != OPEN)
        return;
    enter(session, WARNED);
    require(session, nghttp2_submit_shutdown_notice(session->streams.framer));
}

bool td_session_make_room(td_session *session)
{
    const bool is_due = session->stage == OPEN && now_us(session) - session->stage_since_us > CLOSABLE_AGE_US;
    if (is_due)
        td_session_ask_to_leave(session);
    return is_due;
}

bool td_session_takes_events(const td_session *session)
{
    return session->streams.takes_events;
}

/* A reset costs its sender nothing and frees its place, so max_streams alone would not bound the work that
 * a client can cause. It may have a second's worth at once, and also cancel every call that it has open. */
static void count_reset(td_session *self)
{
    const td_options *options = self->streams.service->options;
    const int64_t now = now_us(self), cost_us = TD_US_PER_S / options->max_resets_per_s;
    self->resets_paid_us = TD_MAX(self->resets_paid_us, now) + cost_us;
    if (self->resets_paid_us - now > TD_US_PER_S + options->max_streams * cost_us)
        refuse_calls(self, NGHTTP2_ENHANCE_YOUR_CALM, "too many calls were reset (max_resets_per_s)");
}

/* nghttp2's callbacks. A stream that has been refused or reset has no td_stream. */

static bool opens_call(const nghttp2_frame *frame)
{
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

static bool ends_stream(const nghttp2_frame *frame)
{
    return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
           (frame->hd.flags & NGHTTP2_FLAG_END_STREAM);
}

static int on_frame_start(nghttp2_session *framer, const nghttp2_frame_hd *head, void *session)
{
    (void)framer;
    td_session *self = session;
    self->frame_stream = head->stream_id;
    self->frame_left = head->type == NGHTTP2_DATA && !(head->flags & NGHTTP2_FLAG_PADDED) ? head->length : 0;
    return 0;
}

static int on_headers_start(nghttp2_session *framer, const nghttp2_frame *frame, void *session)
{
    if (!opens_call(frame))
        return 0;
    td_session *self = session;
    const int32_t id = frame->hd.stream_id;
    td_stream *stream = self->stage < REFUSING ? td_stream_open(&self->streams, id) : NULL;
    require(self, stream ? nghttp2_session_set_stream_user_data(framer, id, stream)
                         : nghttp2_submit_rst_stream(framer, NGHTTP2_FLAG_NONE, id, NGHTTP2_REFUSED_STREAM));
    return 0;
}

static int on_header(nghttp2_session *framer, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags, void *session)
{
    (void)flags, (void)session;
    td_stream *stream = nghttp2_session_get_stream_user_data(framer, frame->hd.stream_id);
    const bool goes_on =
        !stream || !opens_call(frame) || td_stream_add_header(stream, name, name_size, value, value_size);
    return goes_on ? 0 : NGHTTP2_ERR_CALLBACK_FAILURE;
}

static int on_data(nghttp2_session *framer, uint8_t flags, int32_t id, const uint8_t *bytes, size_t size,
                   void *session)
{
    (void)flags;
    td_session *self = session;
    self->frame_left -= TD_MIN(size, self->frame_left);
    td_stream *stream = nghttp2_session_get_stream_user_data(framer, id);
    if (stream) {
        td_stream_receive(stream, bytes, size);
        td_stream_grant(stream);
    }
    require(self, nghttp2_session_consume_connection(framer, size)); /* only streams are held back */
    return 0;
}

static int on_frame(nghttp2_session *framer, const nghttp2_frame *frame, void *session)
{
    td_session *self = session;
    if (frame->hd.type == NGHTTP2_PING && (frame->hd.flags & NGHTTP2_FLAG_ACK) && self->stage == WARNED)
        td_session_refuse_calls(self);
    td_stream *stream = nghttp2_session_get_stream_user_data(framer, frame->hd.stream_id);
    if (stream && opens_call(frame))
        td_stream_begin(stream);
    if (stream && ends_stream(frame))
        td_stream_end_input(stream);
    return 0;
}

static int on_frame_sent(nghttp2_session *framer, const nghttp2_frame *frame, void *session)
{
    td_session *self = session;
    /* The answer to this ping shows that no more calls are on their way. Submitted with the GOAWAY, it would
     * overtake that. */
    if (frame->hd.type == NGHTTP2_GOAWAY && self->stage == WARNED)
        require(self, nghttp2_submit_ping(framer, NGHTTP2_FLAG_NONE, NULL));
    td_stream *stream =
        ends_stream(frame) ? nghttp2_session_get_stream_user_data(framer, frame->hd.stream_id) : NULL;
    if (stream)
        td_stream_note_end(stream);
    return 0;
}

static int on_stream_close(nghttp2_session *framer, int32_t id, uint32_t code, void *session)
{
    (void)code;
    td_session *self = session;
    td_stream *stream = nghttp2_session_get_stream_user_data(framer, id);
    nghttp2_session_set_stream_user_data(framer, id, NULL);
    if (stream && !td_stream_close(stream))
        count_reset(self);
    self->used_us = now_us(self);
    return 0;
}

/* nghttp2 lowers this to what the client allows. */
static ssize_t choose_frame_size(nghttp2_session *framer, uint8_t type, int32_t id, int32_t connection_window,
                                 int32_t stream_window, uint32_t max_size, void *session)
{
    (void)type, (void)connection_window, (void)stream_window, (void)max_size, (void)session;
    const td_stream *stream = nghttp2_session_get_stream_user_data(framer, id);
    const size_t ready = stream ? td_stream_ready_bytes(stream) : 0;
    return (ssize_t)TD_MAX(TD_MIN(ready, MAX_FRAME_OUT), 1);
}

static bool is_outbox_full(const td_conduit *conduit)
{
    return conduit->outbox.size >= OUTBOX_BYTES || conduit->loans.count == TD_MAX_LOANS;
}

static int write_data_frame(nghttp2_session *framer, nghttp2_frame *frame, const uint8_t *head, size_t size,
                            nghttp2_data_source *source, void *session)
{
    (void)source;
    td_conduit *conduit = &((td_session *)session)->conduit;
    td_buffer_append(&conduit->outbox, head, FRAME_HEAD_BYTES);
    td_stream_fill_frame(nghttp2_session_get_stream_user_data(framer, frame->hd.stream_id), size,
                         &conduit->outbox);
    return is_outbox_full(conduit) ? NGHTTP2_ERR_PAUSE : 0;
}

/* Opening and closing. */

static void set_callbacks(nghttp2_session_callbacks *callbacks)
{
    nghttp2_session_callbacks_set_on_begin_frame_callback(callbacks, on_frame_start);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_headers_start);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    nghttp2_session_callbacks_set_data_source_read_length_callback(callbacks, choose_frame_size);
    nghttp2_session_callbacks_set_send_data_callback(callbacks, write_data_frame);
}

static void set_options(nghttp2_option *options)
{
    nghttp2_option_set_no_auto_window_update(options, true);
    nghttp2_option_set_no_closed_streams(options, true);
#ifdef HAVE_NGHTTP2_RESET_LIMIT
    /* Its own limit, of 33 a second, is too low for a proxy's clients. count_reset has ours. */
    nghttp2_option_set_stream_reset_rate_limit(options, UINT32_MAX, UINT32_MAX);
#endif
}

static bool start_framer(td_session *self)
{
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *framing = NULL;
    nghttp2_session *framer = NULL;
    if (nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&framing) == 0) {
        set_callbacks(callbacks);
        set_options(framing);
        if (nghttp2_session_server_new2(&framer, callbacks, self, framing) == 0)
            self->streams.framer = framer;
    }
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(framing);

    const td_options *options = self->streams.service->options;
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, (uint32_t)options->max_streams},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, (uint32_t)options->connection_kib << 10},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, TD_STREAM_WINDOW},
        {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, MAX_FRAME_IN},
    };
    return self->streams.framer &&
           nghttp2_submit_settings(framer, NGHTTP2_FLAG_NONE, settings, TD_COUNT(settings)) == 0 &&
           nghttp2_session_set_local_window_size(framer, NGHTTP2_FLAG_NONE, 0, NGHTTP2_MAX_WINDOW_SIZE / 2) ==
               0;
}

td_session *td_session_open(const td_service *service, const td_arrival *arrival,
                            const td_certificate *certificate, td_mailbox *mailbox, void *owner)
{
    /* A gRPC client tries another server only if it cannot connect, whereas a proxy does so for a 503. */
    const bool is_welcome = !service->traffic->draining || td_connection_is_from_proxy(arrival->connection);
    td_session *self = is_welcome ? calloc(1, sizeof *self) : NULL;
    if (!self) {
        td_arrival_close(arrival);
        return NULL;
    }
    td_connection_enter(arrival->connection, TD_MULTIPLEXING);
    self->streams =
        (td_streams){NULL, service, arrival->connection, mailbox, owner, !service->traffic->draining};
    service->traffic->open += self->streams.takes_events;
    self->stage_since_us = self->used_us = now_us(self);
    self->outbox_since_us = TD_NEVER;
    if (td_conduit_open(&self->conduit, arrival->socket, certificate) && start_framer(self))
        return self;
    td_session_close(self);
    return NULL;
}

void td_session_close(td_session *session)
{
    enter(session, ENDED);
    nghttp2_session_del(session->streams.framer);
    td_streams_close(&session->streams);
    td_connection_remove(session->streams.connection);
    td_conduit_close(&session->conduit);
    free(session);
}

/* Moving bytes. */

/* Returns where the rest of the current DATA frame will be kept, if it is worth reading straight there. */
static struct iovec space_in_place(const td_session *self)
{
    if (self->frame_left < MIN_IN_PLACE_BYTES || self->conduit.tls || self->stage == LINGERING)
        return (struct iovec){0};
    const td_stream *stream = nghttp2_session_get_stream_user_data(self->streams.framer, self->frame_stream);
    size_t size = 0;
    uint8_t *space = stream ? td_stream_space(stream, &size) : NULL;
    return space && size >= MIN_IN_PLACE_BYTES ? (struct iovec){space, TD_MIN(size, self->frame_left)}
                                               : (struct iovec){0};
}

static bool parse(td_session *self, const void *bytes, size_t size)
{
    nghttp2_session *framer = self->streams.framer;
    if (size == 0 || self->stage == LINGERING)
        return true;
    /* A client that provokes frames and reads none would fill memory with them. */
    const size_t most_frames = 4 * (size_t)self->streams.service->options->max_streams + SPARE_FRAMES;
    return nghttp2_session_get_outbound_queue_size(framer) <= most_frames &&
           nghttp2_session_mem_recv(framer, bytes, size) >= 0;
}

static bool fill_outbox(td_session *self)
{
    while (!is_outbox_full(&self->conduit)) {
        const uint8_t *bytes = NULL;
        const ssize_t size = nghttp2_session_mem_send(self->streams.framer, &bytes);
        if (size < 0)
            return false;
        if (size == 0)
            break;
        td_buffer_append(&self->conduit.outbox, bytes, (size_t)size);
    }
    return !self->conduit.outbox.failed && !self->streams.has_failed;
}

static bool send_frames(td_session *self)
{
    for (;;) {
        if (self->conduit.outbox.size == 0 && !fill_outbox(self))
            return false;
        const bool had_frames = self->conduit.outbox.size > 0;
        const td_conduit_result result = td_conduit_flush(&self->conduit);
        if (result != TD_CONDUIT_DONE) {
            self->outbox_since_us = TD_MIN(self->outbox_since_us, now_us(self));
            return result == TD_CONDUIT_BLOCKED;
        }
        self->outbox_since_us = TD_NEVER;
        if (!td_streams_catch_up(&self->streams) && !had_frames)
            return true;
    }
}

/* Reads until the socket seems empty, which saves the call that would say so. It sends between reads, so that
 * a client gets its window while it still has some. */
static bool receive_frames(td_session *self)
{
    uint8_t buffer[READ_BYTES];
    for (size_t total = 0;;) {
        struct iovec spaces[2] = {space_in_place(self), {buffer, sizeof buffer}};
        if (spaces[0].iov_len > 0)
            spaces[1].iov_len = AFTER_IN_PLACE_BYTES;
        const ssize_t size = td_conduit_read(&self->conduit, spaces);
        if (size < 0)
            return false;
        const size_t in_place = TD_MIN((size_t)size, spaces[0].iov_len);
        if (!parse(self, spaces[0].iov_base, in_place) || !parse(self, buffer, (size_t)size - in_place))
            return false;
        total += (size_t)size;
        if ((size_t)size < spaces[0].iov_len + spaces[1].iov_len || total >= TURN_BYTES)
            return true;
        if (self->outbox_since_us == TD_NEVER && !send_frames(self))
            return false;
    }
}

bool td_session_serve(td_session *session, bool readable)
{
    const td_conduit_result handshake = td_conduit_shake_hands(&session->conduit);
    if (session->stage == ENDED || handshake != TD_CONDUIT_DONE)
        return session->stage != ENDED && handshake == TD_CONDUIT_BLOCKED;
    if (readable && !receive_frames(session))
        return false;
    if (session->stage == LINGERING)
        return true;
    if (!send_frames(session))
        return false;
    nghttp2_session *framer = session->streams.framer;
    if (session->conduit.outbox.size == 0 && !nghttp2_session_want_read(framer) &&
        !nghttp2_session_want_write(framer)) {
        enter(session, LINGERING);
        td_streams_close(&session->streams); /* after an error in the protocol, some may be left */
        td_conduit_finish(&session->conduit);
        return !td_conduit_has_delivered(&session->conduit);
    }
    return true;
}

bool td_session_waits_to_write(const td_session *session)
{
    return td_conduit_waits_to_write(&session->conduit);
}

void td_session_check_times(td_session *session)
{
    const td_options *options = session->streams.service->options;
    const int64_t now = now_us(session), stage_us = now - session->stage_since_us;
    const bool has_calls = !LIST_EMPTY(&session->streams.open);
    const bool is_late = stage_us > (int64_t)options->transfer_timeout_s * TD_US_PER_S;
    if (session->stage == LINGERING ? is_late || td_conduit_has_delivered(&session->conduit)
                                    : td_streams_check_times(&session->streams, session->outbox_since_us) ||
                                          (session->stage == REFUSING && !has_calls && is_late))
        enter(session, ENDED);
    else if (session->stage == WARNED && stage_us > NOTICE_US)
        td_session_refuse_calls(session);
    else if (!has_calls && now - session->used_us > (int64_t)options->idle_timeout_s * TD_US_PER_S)
        td_session_ask_to_leave(session);
    if (!has_calls && session->conduit.outbox.size == 0 &&
        session->conduit.outbox.capacity > KEPT_OUTBOX_BYTES)
        td_conduit_trim(&session->conduit);
}
