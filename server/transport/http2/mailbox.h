/* How other threads reach one of HTTP/2's loops, with new connections and with jobs that have ended. */
#ifndef TD_SERVER_TRANSPORT_HTTP2_MAILBOX_H
#define TD_SERVER_TRANSPORT_HTTP2_MAILBOX_H

#include <pthread.h>
#include <stdbool.h>

/* A letter is the first member of what it announces, so posting never allocates and cannot fail. */
typedef struct td_letter {
    enum { TD_NEW_CONNECTION, TD_JOB_ENDED } news;
    struct td_letter *next;
} td_letter;

typedef struct {
    int bell; /* an eventfd, which gives an edge-triggered epoll an event when there is something new */
    pthread_mutex_t lock;
    td_letter *first, **end;
} td_mailbox;

/* Returns false, with errno set, if there is no descriptor for it. It must be closed even then. */
bool td_mailbox_open(td_mailbox *mailbox);
void td_mailbox_close(td_mailbox *mailbox);

/* Any thread may call these. td_mailbox_ring only wakes the loop. */
void td_mailbox_post(td_mailbox *mailbox, td_letter *letter);
void td_mailbox_ring(const td_mailbox *mailbox);
/* Takes every letter, and returns the oldest, which leads to the rest; or NULL. */
td_letter *td_mailbox_take(td_mailbox *mailbox);

#endif
