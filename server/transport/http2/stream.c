#include "server/transport/http2/stream.h"

#include <stdlib.h>
#include <string.h>

#include "server/http/pieces.h"
#include "server/transport/http2/fields.h"
#include "server/transport/thread_policy.h"

enum {
    FIELD_OVERHEAD = 32, /* the bytes that HTTP/2 counts for a header, beside its name and value */
    /* Headers of up to this many times the limit are read, so as to refuse only their call. */
    HEADER_TOLERANCE = 4,
};

struct td_stream {
    td_streams *all;
    int32_t id;
    td_head *head;
    size_t header_bytes;
    bool is_streamed, is_grpc;
    int64_t deadline_us; /* of a streaming call */

    td_message_list messages; /* in the order of their requests, which is also that of their replies */
    td_message *arriving;     /* the last of those, until its request is whole */
    td_buffer backlog; /* input that waits for earlier messages to be answered; it is charged to the queue */
    size_t backlog_read;
    bool input_has_ended;
    bool is_over;    /* no more input is read, and the response ends after the last of `messages` */
    td_error status; /* for the trailers */
    bool response_has_ended;

    /* When the client was first waited for, to send the current request or take the current reply; or
     * TD_NEVER. */
    int64_t receiving_since_us, sending_since_us;
    LIST_ENTRY(td_stream) link;
};

static int64_t now_us(const td_streams *all)
{
    return td_connections_now_us(all->service->connections);
}

static void require(const td_stream *self, bool succeeded)
{
    self->all->has_failed = self->all->has_failed || !succeeded;
}

static bool is_at_max_calls(const td_streams *all)
{
    return all->service->traffic->multiplexed >= all->service->options->max_calls;
}

td_stream *td_stream_open(td_streams *streams, int32_t id)
{
    /* A connection may always have one call, as in HTTP/1.1, so that no client can keep the others out. */
    if (!LIST_EMPTY(&streams->open) && is_at_max_calls(streams))
        return NULL;
    td_stream *self = calloc(1, sizeof *self);
    if (!self || !(self->head = td_head_create(streams->connection))) {
        free(self);
        return NULL;
    }
    self->all = streams;
    self->id = id;
    self->receiving_since_us = now_us(streams);
    self->sending_since_us = self->deadline_us = TD_NEVER;
    TAILQ_INIT(&self->messages);
    LIST_INSERT_HEAD(&streams->open, self, link);
    streams->service->traffic->multiplexed++;
    return self;
}

/* Takes a message out of its stream, and frees it as soon as nothing else points into it. */
static void remove_message(td_stream *self, td_message *message)
{
    td_streams *all = self->all;
    TAILQ_REMOVE(&self->messages, message, link);
    message->stream = NULL;
    if (self->is_streamed) {
        all->waiting_replies--;
        all->service->traffic->multiplexed--;
    }
    if (message == self->arriving) {
        self->arriving = NULL;
        self->receiving_since_us = TD_NEVER;
    }
    if (message->stage == TD_RUNNING) {
        td_queue_cancel(all->service->queue, &message->exchange.call.job);
    } else if (message->reply_framed > 0) {
        message->next_lender = all->lenders;
        all->lenders = message;
    } else {
        td_message_free(message);
    }
}

static void drop_backlog(td_stream *self)
{
    if (self->backlog.size == 0)
        return;
    td_queue_release(self->all->service->queue, self->backlog.size);
    td_buffer_free(&self->backlog);
    self->all->backlogs--;
}

bool td_stream_close(td_stream *stream)
{
    for (td_message *each = TAILQ_FIRST(&stream->messages), *next = NULL; each; each = next) {
        next = TAILQ_NEXT(each, link);
        remove_message(stream, each);
    }
    drop_backlog(stream);
    td_head_release(stream->head);
    LIST_REMOVE(stream, link);
    stream->all->service->traffic->multiplexed--;
    const bool had_ended = stream->response_has_ended;
    free(stream);
    return had_ended;
}

/* Sending. */

size_t td_stream_ready_bytes(const td_stream *stream)
{
    const td_message *first = TAILQ_FIRST(&stream->messages);
    return first ? first->reply_size - first->reply_framed : 0;
}

/* Call this when the first message, or its stage, has changed. */
static void offer_output(td_stream *self)
{
    const bool has_output =
        td_stream_ready_bytes(self) > 0 || (self->is_over && TAILQ_EMPTY(&self->messages));
    self->sending_since_us = has_output ? now_us(self->all) : TD_NEVER;
}

static void resume_output(td_stream *self)
{
    if (self->sending_since_us != TD_NEVER)
        return;
    offer_output(self);
    require(self, nghttp2_session_resume_data(self->all->framer, self->id) != NGHTTP2_ERR_NOMEM);
}

/* Tells nghttp2 the size of the next DATA frame, which td_stream_fill_frame then fills. */
static ssize_t plan_frame(nghttp2_session *framer, int32_t id, uint8_t *unused, size_t room, uint32_t *flags,
                          nghttp2_data_source *source, void *session)
{
    (void)unused, (void)source, (void)session;
    const td_stream *self = nghttp2_session_get_stream_user_data(framer, id);
    if (!self)
        return NGHTTP2_ERR_DEFERRED; /* it is being reset */
    const td_message *first = TAILQ_FIRST(&self->messages);
    const size_t ready = td_stream_ready_bytes(self);
    const bool is_last =
        self->is_over && (!first || (ready > 0 && ready <= room && !TAILQ_NEXT(first, link)));
    if (ready == 0 && !is_last)
        return NGHTTP2_ERR_DEFERRED;
    *flags = (ready > 0 ? NGHTTP2_DATA_FLAG_NO_COPY : 0) | (is_last ? NGHTTP2_DATA_FLAG_EOF : 0);
    if (is_last && self->is_grpc) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        require(self, td_submit_status(framer, id, &self->status));
    }
    return (ssize_t)TD_MIN(ready, room);
}

static const nghttp2_data_provider frames = {.read_callback = plan_frame};

void td_stream_fill_frame(td_stream *stream, size_t size, td_buffer *outbox)
{
    td_message *first = TAILQ_FIRST(&stream->messages);
    struct iovec pieces[TD_MAX_PIECES];
    const size_t count = td_pieces_list(&first->exchange.call.reply, first->reply_framed, size, pieces);
    for (size_t i = 0; i < count; i++)
        require(stream, td_buffer_lend(outbox, pieces[i].iov_base, pieces[i].iov_len));
    first->reply_framed += size;
    if (first->reply_framed == first->reply_size) {
        remove_message(stream, first);
        offer_output(stream);
    }
}

void td_stream_note_end(td_stream *stream)
{
    stream->response_has_ended = true;
    if (!stream->input_has_ended) /* this asks the client to send no more, and is no error */
        require(stream, nghttp2_submit_rst_stream(stream->all->framer, NGHTTP2_FLAG_NONE, stream->id,
                                                  NGHTTP2_NO_ERROR) == 0);
}

/* Makes a streaming call end with `status`, after the replies to the messages that are whole. */
static void end_call(td_stream *self, const td_error *status)
{
    if (self->is_over)
        return;
    self->is_over = true;
    self->status = *status;
    if (self->arriving) {
        self->arriving->exchange.error = self->status;
        remove_message(self, self->arriving);
    }
    drop_backlog(self);
    resume_output(self);
}

static void answer(td_stream *self, td_message *message)
{
    td_exchange *exchange = &message->exchange;
    message->stage = TD_ANSWERED;
    require(self, td_exchange_answer(exchange));
    if (strcmp(exchange->headers.verb, "HEAD") != 0)
        message->reply_size = td_pieces_size(&exchange->call.reply);
    if (!self->is_streamed) {
        self->sending_since_us = now_us(self->all);
        if (exchange->error.code != TD_OK)
            self->status = exchange->error;
        require(self, td_submit_answer(self->all->framer, self->id, exchange,
                                       message->reply_size > 0 ? &frames : NULL));
    } else if (message->reply_size > 0) {
        resume_output(self);
    } else {
        const td_error failure = exchange->error;
        remove_message(self, message);
        end_call(self, &failure);
    }
}

void *td_stream_job_ended(td_letter *letter)
{
    td_message *message = (td_message *)letter;
    td_stream *stream = message->stream;
    if (!stream) {
        td_message_free(message);
        return NULL;
    }
    td_adapt_thread_policy(&message->exchange.call.job);
    answer(stream, message);
    return stream->all->owner;
}

/* Receiving. */

bool td_stream_add_header(td_stream *stream, const uint8_t *name, size_t name_size, const uint8_t *value,
                          size_t value_size)
{
    const size_t limit = (size_t)stream->all->service->options->connection_kib << 10;
    stream->header_bytes += name_size + value_size + FIELD_OVERHEAD;
    if (stream->header_bytes > limit)
        stream->head->headers.is_oversize = true;
    /* The refusal must still be in the client's own protocol. */
    if (stream->header_bytes <= limit || strcmp((const char *)name, "content-type") == 0)
        require(stream, td_head_add(stream->head, name, name_size, value, value_size));
    return stream->header_bytes <= HEADER_TOLERANCE * limit && !stream->all->has_failed;
}

/* Starts `arriving`, unless memory has run out. Returns false if that has, or it must be answered at once. */
static bool begin_message(td_stream *self)
{
    td_streams *all = self->all;
    td_message *message = self->arriving = td_message_create(self->head, all->mailbox);
    require(self, message);
    if (!message)
        return false;
    message->stream = self;
    TAILQ_INSERT_TAIL(&self->messages, message, link);
    if (self->is_streamed) {
        all->waiting_replies++;
        all->service->traffic->multiplexed++;
        self->receiving_since_us = now_us(all);
    }
    const bool goes_on = td_exchange_begin(&message->exchange, all->service, all->takes_events);
    td_job *job = &message->exchange.call.job;
    job->deadline_us = TD_MIN(job->deadline_us, self->deadline_us);
    return goes_on;
}

static void finish_message(td_stream *self)
{
    td_message *message = self->arriving;
    if (!message)
        return;
    self->arriving = NULL;
    self->receiving_since_us = TD_NEVER;
    self->is_over = self->is_over || !self->is_streamed;
    message->stage = TD_RUNNING;
    if (!td_exchange_submit(&message->exchange))
        answer(self, message);
}

/* A gRPC client reads a refusal while it sends, so it need not be made to finish. A proxy may not. */
static bool can_refuse_now(const td_stream *self)
{
    const td_exchange *exchange = &self->arriving->exchange;
    return exchange->error.code != TD_OK && self->is_grpc && !td_headers_are_proxied(&exchange->headers);
}

static void end_if_closing(td_stream *self)
{
    if (!self->all->is_closing || !self->is_streamed || self->arriving)
        return;
    td_error status;
    td_error_set(&status, TD_UNAVAILABLE, "%s",
                 self->all->service->traffic->draining ? TD_DRAINING
                                                       : "the server is closing this connection");
    end_call(self, &status);
}

/* The first message only served to check the headers, and is not counted as a request. */
static void begin_streaming(td_stream *self)
{
    self->deadline_us = self->arriving->exchange.call.job.deadline_us;
    self->arriving->exchange.counted = true;
    remove_message(self, self->arriving);
    self->is_streamed = true;
    require(self, td_submit_stream_start(self->all->framer, self->id, &frames));
    end_if_closing(self);
}

void td_stream_begin(td_stream *stream)
{
    td_head_finish(stream->head);
    if (td_headers_are_proxied(&stream->head->headers))
        td_connection_note_proxy(stream->all->connection);
    const bool goes_on = begin_message(stream);
    if (!stream->arriving)
        return;
    td_exchange *exchange = &stream->arriving->exchange;
    stream->is_grpc = exchange->upload.framed;
    if (!goes_on || can_refuse_now(stream))
        finish_message(stream);
    else if (exchange->call.is_streamed)
        begin_streaming(stream);
    else if (exchange->headers.values[TD_EXPECT])
        require(stream, td_submit_continue(stream->all->framer, stream->id));
}

/* Whether a streaming call should let its earlier messages be answered, before it starts another. */
static bool should_pause(const td_stream *self)
{
    const td_streams *all = self->all;
    return !TAILQ_EMPTY(&self->messages) &&
           (all->waiting_replies >= (size_t)all->service->options->max_streams || is_at_max_calls(all) ||
            td_queue_is_over_half_full(all->service->queue));
}

/* Cuts a streaming call's input into messages. Returns the bytes that must wait, which are the last ones. */
static size_t read_messages(td_stream *self, const uint8_t *bytes, size_t size)
{
    while (size > 0 && !self->is_over && !self->all->has_failed) {
        if (!self->arriving && should_pause(self))
            return size;
        if (!self->arriving && !begin_message(self)) {
            finish_message(self);
            break;
        }
        td_exchange *exchange = &self->arriving->exchange;
        const size_t step = TD_MIN(size, td_exchange_lacks(exchange));
        if (!td_exchange_receive(exchange, (const char *)bytes, step))
            end_call(self, &exchange->error);
        else if (td_exchange_lacks(exchange) == 0)
            finish_message(self);
        end_if_closing(self);
        bytes += step;
        size -= step;
    }
    return 0;
}

/* Like a reply, a backlog may overfill the queue, since the client was allowed to send it. */
static bool charge_backlog(td_stream *self, size_t held, size_t more)
{
    td_queue *queue = self->all->service->queue;
    if (td_queue_reserve_reply(queue, held, more))
        return true;
    td_error status;
    td_fail_queue_full(queue, &status);
    end_call(self, &status);
    return false;
}

static void put_aside(td_stream *self, const uint8_t *bytes, size_t size)
{
    const size_t held = self->backlog.size;
    if (size == 0 || !charge_backlog(self, held, size))
        return;
    if (!td_buffer_append(&self->backlog, bytes, size)) {
        td_queue_release(self->all->service->queue, size);
        require(self, false);
    } else if (held == 0) {
        self->backlog_read = 0;
        self->all->backlogs++;
    }
}

uint8_t *td_stream_space(const td_stream *stream, size_t *size)
{
    return stream->arriving ? td_upload_space(&stream->arriving->exchange.upload, size) : NULL;
}

void td_stream_receive(td_stream *stream, const uint8_t *bytes, size_t size)
{
    if (stream->is_streamed) {
        const size_t left = stream->backlog.size > 0 ? size : read_messages(stream, bytes, size);
        put_aside(stream, bytes + size - left, left);
    } else if (stream->arriving &&
               (!td_exchange_receive(&stream->arriving->exchange, (const char *)bytes, size) ||
                can_refuse_now(stream))) {
        finish_message(stream);
    }
}

void td_stream_grant(td_stream *stream)
{
    if (stream->is_over || stream->input_has_ended || stream->backlog.size > 0)
        return;
    int64_t wanted = TD_STREAM_WINDOW;
    if (stream->arriving) {
        const td_exchange *exchange = &stream->arriving->exchange;
        wanted +=
            (int64_t)(exchange->call.reserved - TD_MIN(exchange->call.reserved, exchange->upload.arrived));
    }
    const int64_t more =
        wanted - nghttp2_session_get_stream_local_window_size(stream->all->framer, stream->id);
    if (more >= TD_STREAM_WINDOW / 2)
        require(stream, nghttp2_submit_window_update(stream->all->framer, NGHTTP2_FLAG_NONE, stream->id,
                                                     (int32_t)more) == 0);
}

void td_stream_end_input(td_stream *stream)
{
    stream->input_has_ended = true;
    if (stream->backlog.size > 0)
        return;
    finish_message(stream);
    if (stream->is_streamed)
        end_call(stream, &(td_error){TD_OK});
}

/* The backlog is not charged while it is read, or it might crowd out its own messages. */
static void read_backlog(td_stream *self)
{
    td_buffer backlog = self->backlog;
    self->backlog = (td_buffer){0};
    self->all->backlogs--;
    td_queue_release(self->all->service->queue, backlog.size);
    const size_t left =
        read_messages(self, backlog.bytes + self->backlog_read, backlog.size - self->backlog_read);
    if (left > 0 && charge_backlog(self, 0, backlog.size)) {
        self->backlog = backlog;
        self->backlog_read = backlog.size - left;
        self->all->backlogs++;
        return;
    }
    td_buffer_free(&backlog);
    if (self->input_has_ended)
        td_stream_end_input(self);
    td_stream_grant(self);
}

/* All the streams together. */

static void free_lenders(td_streams *all)
{
    while (all->lenders) {
        td_message *next = all->lenders->next_lender;
        td_message_free(all->lenders);
        all->lenders = next;
    }
}

bool td_streams_catch_up(td_streams *streams)
{
    free_lenders(streams);
    bool has_read = false;
    for (td_stream *each = LIST_FIRST(&streams->open); each && streams->backlogs > 0;
         each = LIST_NEXT(each, link)) {
        if (each->backlog.size > 0 && !should_pause(each)) {
            read_backlog(each);
            has_read = true;
        }
    }
    return has_read;
}

void td_streams_wind_down(td_streams *streams)
{
    streams->is_closing = true;
    for (td_stream *each = LIST_FIRST(&streams->open); each; each = LIST_NEXT(each, link))
        end_if_closing(each);
}

void td_streams_close(td_streams *streams)
{
    for (td_stream *each = LIST_FIRST(&streams->open), *next = NULL; each; each = next) {
        next = LIST_NEXT(each, link);
        td_stream_close(each);
    }
    free_lenders(streams);
}

/* Returns the bytes of max_queue_mib that wait for the client to send or to read. */
static size_t count_held(const td_stream *self)
{
    size_t held = self->arriving ? self->arriving->exchange.call.reserved : 0;
    if (self->sending_since_us == TD_NEVER)
        return held;
    for (const td_message *each = TAILQ_FIRST(&self->messages); each; each = TAILQ_NEXT(each, link))
        held += each->stage == TD_ANSWERED ? each->exchange.call.reserved : 0;
    return held + self->backlog.size;
}

/* Calls share the connection, so one that waits its turn has not stalled. They are judged together. */
static bool have_stalled(td_streams *all, int64_t outbox_since_us)
{
    size_t held = 0;
    int64_t since_us = outbox_since_us;
    for (const td_message *each = all->lenders; each; each = each->next_lender)
        held += each->exchange.call.reserved;
    for (const td_stream *each = LIST_FIRST(&all->open); each; each = LIST_NEXT(each, link)) {
        held += count_held(each);
        since_us = TD_MIN(since_us, TD_MIN(each->receiving_since_us, each->sending_since_us));
    }
    return held > 0 && td_connection_has_stalled(all->connection, held, since_us);
}

static void refuse_slow_request(td_stream *self, const char *key)
{
    td_error *error = &self->arriving->exchange.error;
    if (error->code == TD_OK)
        td_error_set(error, TD_UNAVAILABLE, "the request came too slowly (%s)", key);
    if (self->is_streamed)
        end_call(self, error);
    else
        finish_message(self);
}

/* The stream's memory is freed now, since the frame may have to wait for the client to read. */
static void reset(td_stream *self)
{
    nghttp2_session *framer = self->all->framer;
    require(self, nghttp2_submit_rst_stream(framer, NGHTTP2_FLAG_NONE, self->id, NGHTTP2_CANCEL) == 0);
    nghttp2_session_set_stream_user_data(framer, self->id, NULL);
    td_stream_close(self);
}

bool td_streams_check_times(td_streams *streams, int64_t outbox_since_us)
{
    const td_options *options = streams->service->options;
    const int64_t late_us = now_us(streams) - (int64_t)options->transfer_timeout_s * TD_US_PER_S;
    const int64_t stalled_us = have_stalled(streams, outbox_since_us)
                                   ? now_us(streams) - (int64_t)options->stall_timeout_ms * TD_US_PER_MS
                                   : late_us;
    for (td_stream *each = LIST_FIRST(&streams->open), *next = NULL; each; each = next) {
        next = LIST_NEXT(each, link);
        const int64_t cutoff_us = count_held(each) > 0 ? TD_MAX(late_us, stalled_us) : late_us;
        if (each->sending_since_us <= cutoff_us)
            reset(each);
        else if (each->receiving_since_us <= cutoff_us && each->arriving)
            refuse_slow_request(each, each->receiving_since_us <= late_us ? "transfer_timeout_s"
                                                                          : "stall_timeout_ms");
        else if (each->receiving_since_us <= cutoff_us) /* no other frame can come until its headers have */
            return true;
        else if (each->deadline_us < td_now_us())
            end_call(each, &(td_error){TD_DEADLINE_EXCEEDED, "the stream's deadline has passed"});
    }
    return outbox_since_us <= TD_MAX(late_us, stalled_us);
}
