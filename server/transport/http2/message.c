#include "server/transport/http2/message.h"

#include <stdlib.h>
#include <string.h>

enum { USUAL_HEAD_BYTES = 512 };

td_head *td_head_create(const td_connection *connection)
{
    td_head *head = malloc(sizeof *head);
    if (!head)
        return NULL;
    *head = (td_head){{"", "", .is_trusted = td_connection_is_trusted(connection), .is_multiplexed = true},
                      .users = 1};
    const char *peer = td_connection_peer(connection);
    if (td_buffer_reserve(&head->text, USUAL_HEAD_BYTES) &&
        td_buffer_append(&head->text, peer, strlen(peer) + 1))
        return head;
    td_head_release(head);
    return NULL;
}

/* nghttp2 ends each part with a NUL, which is copied too. */
bool td_head_add(td_head *head, const uint8_t *name, size_t name_size, const uint8_t *value,
                 size_t value_size)
{
    return td_buffer_append(&head->text, name, name_size + 1) &&
           td_buffer_append(&head->text, value, value_size + 1);
}

static char *take_text(char **next)
{
    char *text = *next;
    *next += strlen(text) + 1;
    return text;
}

void td_head_finish(td_head *head)
{
    td_headers *headers = &head->headers;
    char *next = (char *)head->text.bytes, *const end = next + head->text.size;
    headers->peer = take_text(&next);
    while (next < end) {
        const char *name = take_text(&next);
        char *value = take_text(&next);
        if (strcmp(name, ":path") == 0) {
            *strchrnul(value, '?') = '\0';
            td_path_decode(value);
            headers->path = value;
        } else if (strcmp(name, ":method") == 0) {
            headers->verb = value;
        } else if (name[0] != ':') {
            td_headers_add(headers, name, value);
        }
    }
}

void td_head_release(td_head *head)
{
    if (--head->users > 0)
        return;
    td_buffer_free(&head->text);
    free(head);
}

/* The loop itself submits the job, and knows from that whether to wait. */
static void ignore_queuing(td_job *job)
{
    (void)job;
}

static void post(td_job *job)
{
    td_message *message = (td_message *)((char *)job - offsetof(td_message, exchange.call.job));
    td_mailbox_post(message->mailbox, &message->letter);
}

td_message *td_message_create(td_head *head, td_mailbox *mailbox)
{
    td_message *message = calloc(1, sizeof *message);
    if (!message)
        return NULL;
    head->users++;
    message->letter.news = TD_JOB_ENDED;
    message->mailbox = mailbox;
    message->head = head;
    message->exchange.headers = head->headers;
    message->exchange.can_lend = true;
    message->exchange.call.job.on_queued = ignore_queuing;
    message->exchange.call.job.on_done = post;
    return message;
}

void td_message_free(td_message *message)
{
    td_exchange_end(&message->exchange);
    td_head_release(message->head);
    free(message);
}
