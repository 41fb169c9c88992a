/* A stream is one call on an HTTP/2 connection. These functions turn its frames into messages (message.h),
 * and their replies into frames. Only the thread that serves the connection may call them. */
#ifndef TD_SERVER_TRANSPORT_HTTP2_STREAM_H
#define TD_SERVER_TRANSPORT_HTTP2_STREAM_H

#include <nghttp2/nghttp2.h>

#include "server/transport/http2/message.h"

/* What a client may send on a stream beyond the bytes that the queue has reserved for it. It covers the round
 * trip in which a larger message is granted the rest: 0.8 ms, at 10 Gb/s. */
enum { TD_STREAM_WINDOW = 1 << 20 };

typedef struct td_stream td_stream;

/* The streams of one connection. Its session sets the first group of members, and zeroes the rest. */
typedef struct {
    nghttp2_session *framer;
    const td_service *service;
    td_connection *connection;
    td_mailbox *mailbox; /* is told of jobs that have ended */
    void *owner;         /* for td_stream_job_ended to return */
    bool takes_events;   /* as for td_exchange_begin */

    LIST_HEAD(, td_stream) open;
    size_t waiting_replies; /* the messages of streaming calls that are still in their streams */
    size_t backlogs;        /* the streams that have put some of their input aside */
    td_message *lenders;    /* messages that have left their streams, but that the outbox may point into */
    bool is_closing;        /* streaming calls take no more messages */
    bool has_failed;        /* memory has run out, so the connection must close */
} td_streams;

/* Opens a stream whose headers are starting. Returns NULL if the call is over max_calls, or memory has run
 * out. */
td_stream *td_stream_open(td_streams *streams, int32_t id);
/* Frees a stream at any stage, and cancels its jobs. Returns false if its response had not ended. */
bool td_stream_close(td_stream *stream);

/* Takes one of the request's headers. Returns false if they are so far over the limit that the connection
 * should close. */
bool td_stream_add_header(td_stream *stream, const uint8_t *name, size_t name_size, const uint8_t *value,
                          size_t value_size);
/* Starts the call, once its headers have come. */
void td_stream_begin(td_stream *stream);
/* As td_upload_space, for the stream's next bytes. */
uint8_t *td_stream_space(const td_stream *stream, size_t *size);
void td_stream_receive(td_stream *stream, const uint8_t *bytes, size_t size);
/* Call this after td_stream_receive. It lets the client send what the queue has made room for. */
void td_stream_grant(td_stream *stream);
void td_stream_end_input(td_stream *stream);

/* Answers the message whose job has posted this letter. Returns its streams' `owner`, or NULL if its stream
 * has gone. */
void *td_stream_job_ended(td_letter *letter);

/* Returns the bytes of the reply that could go in the stream's next DATA frame. */
size_t td_stream_ready_bytes(const td_stream *stream);
/* Adds that frame's `size` bytes to the outbox, by loan if they are many. */
void td_stream_fill_frame(td_stream *stream, size_t size, td_buffer *outbox);
/* Call this when the frame that ends the response has been sent. */
void td_stream_note_end(td_stream *stream);

/* Call this whenever the outbox has been emptied. It frees the lenders, and reads on in streams that were
 * waiting for that. Returns whether any did. */
bool td_streams_catch_up(td_streams *streams);
/* Ends the streaming calls, each once it has answered the messages that have begun to arrive. */
void td_streams_wind_down(td_streams *streams);
/* Ends the calls that are past their deadline or too slow. Returns true if the connection as a whole has
 * stalled. */
bool td_streams_check_times(td_streams *streams, int64_t outbox_since_us);
/* Closes every stream. The outbox must not be sent after this. */
void td_streams_close(td_streams *streams);

#endif
