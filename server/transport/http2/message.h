/* A message is one request on an HTTP/2 stream, with its reply. A unary call has one, and a streaming call
 * any number. It may outlive its stream, while its job runs or the socket has yet to take its bytes. */
#ifndef TD_SERVER_TRANSPORT_HTTP2_MESSAGE_H
#define TD_SERVER_TRANSPORT_HTTP2_MESSAGE_H

#include "server/http/exchange.h"
#include "server/transport/http2/mailbox.h"

/* A stream's request headers, which last as long as the stream or any of its messages. */
typedef struct {
    td_headers headers; /* points into `text`, once td_head_finish has been called */
    td_buffer text;     /* the peer's address, and then names and values in turn, each with a NUL */
    size_t users;
} td_head;

/* Returns headers that have one user and no fields yet, or NULL if memory has run out. */
td_head *td_head_create(const td_connection *connection);
/* Adds a field. nghttp2 has made sure that neither part has a NUL. Returns false if memory has run out. */
bool td_head_add(td_head *head, const uint8_t *name, size_t name_size, const uint8_t *value,
                 size_t value_size);
void td_head_finish(td_head *head);
void td_head_release(td_head *head);

typedef struct td_message {
    td_letter letter; /* posted when the job ends */
    td_mailbox *mailbox;
    td_head *head;
    struct td_stream *stream; /* NULL once that has closed, or has sent the reply */
    enum { TD_ARRIVING, TD_RUNNING, TD_ANSWERED } stage;
    size_t reply_size, reply_framed; /* the bytes to send, and those that have been put in frames */
    TAILQ_ENTRY(td_message) link;    /* in its stream */
    struct td_message *next_lender;  /* after that, in the list of those that the outbox may point into */
    td_exchange exchange;
} td_message;

typedef TAILQ_HEAD(td_message_list, td_message) td_message_list;

/* Returns a message whose exchange is ready for td_exchange_begin, or NULL if memory has run out. */
td_message *td_message_create(td_head *head, td_mailbox *mailbox);
/* Ends the exchange, which must have begun, and frees the message. */
void td_message_free(td_message *message);

#endif
