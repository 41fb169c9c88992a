#include "server/transport/http2/mailbox.h"

#include <sys/eventfd.h>
#include <unistd.h>

bool td_mailbox_open(td_mailbox *mailbox)
{
    *mailbox = (td_mailbox){eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), PTHREAD_MUTEX_INITIALIZER,
                            .end = &mailbox->first};
    return mailbox->bell >= 0;
}

void td_mailbox_close(td_mailbox *mailbox)
{
    close(mailbox->bell);
}

/* The count is never read: each write is a new edge, and 64 bits do not fill. */
void td_mailbox_ring(const td_mailbox *mailbox)
{
    eventfd_write(mailbox->bell, 1);
}

void td_mailbox_post(td_mailbox *mailbox, td_letter *letter)
{
    letter->next = NULL;
    pthread_mutex_lock(&mailbox->lock);
    const bool was_empty = !mailbox->first;
    *mailbox->end = letter;
    mailbox->end = &letter->next;
    pthread_mutex_unlock(&mailbox->lock);
    if (was_empty)
        td_mailbox_ring(mailbox);
}

td_letter *td_mailbox_take(td_mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->lock);
    td_letter *first = mailbox->first;
    mailbox->first = NULL;
    mailbox->end = &mailbox->first;
    pthread_mutex_unlock(&mailbox->lock);
    return first;
}
