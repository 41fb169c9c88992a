#include "server/transport/http2/loops.h"

#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "server/transport/http2/session.h"
#include "server/transport/http2/stream.h"

enum {
    TICK_US = 50 * TD_US_PER_MS, /* how often time limits are checked */
    /* At the limit of connections, one tick asks no more of a loop's to leave than their number over this. */
    ASKED_PER_TICK_DIVISOR = 16,
    MAX_EVENTS = 64,
};

/* A session, as its loop knows it. */
typedef struct member {
    td_letter letter; /* by which it comes to the loop */
    td_session *session;
    int socket;
    uint32_t events; /* those that epoll watches for; 0 until it is added */
    bool is_due, is_readable;
    struct member *next_due;
    TAILQ_ENTRY(member) link;
} member;

typedef struct {
    const td_http2 *all;
    td_mailbox mailbox;
    int epoll, timer; /* the timer runs only while there are members */
    pthread_t thread;
    bool runs;
    atomic_size_t count;          /* of its members, with those still in the mailbox */
    TAILQ_HEAD(, member) members; /* the oldest first */
    member *due; /* those to serve in this round. Only serving closes one, so no event of the round is left
                    dangling */
} loop;

struct td_http2 {
    const td_service *service;
    const td_security *security;
    _Atomic int64_t stop_us; /* TD_NEVER until td_http2_stop */
    size_t count;
    loop loops[];
};

static void set_timer(const loop *self, int64_t interval_us)
{
    timerfd_settime(self->timer, 0, &(struct itimerspec){td_timespec(interval_us), td_timespec(interval_us)},
                    NULL);
}

static void make_due(loop *self, member *one)
{
    if (!one || one->is_due)
        return;
    one->is_due = true;
    one->next_due = self->due;
    self->due = one;
}

static void add_member(loop *self, member *one)
{
    if (TAILQ_EMPTY(&self->members))
        set_timer(self, TICK_US);
    TAILQ_INSERT_TAIL(&self->members, one, link);
    one->is_readable = true;
    make_due(self, one);
}

static void close_member(loop *self, member *one)
{
    td_session_close(one->session);
    TAILQ_REMOVE(&self->members, one, link);
    free(one);
    self->count--;
    if (TAILQ_EMPTY(&self->members))
        set_timer(self, 0);
}

static void read_letters(loop *self)
{
    for (td_letter *letter = td_mailbox_take(&self->mailbox), *next = NULL; letter; letter = next) {
        next = letter->next;
        if (letter->news == TD_NEW_CONNECTION)
            add_member(self, (member *)letter);
        else
            make_due(self, td_stream_job_ended(letter));
    }
}

/* Sessions that began after the drain did are left open, so that their proxies can be told why. */
static void pass_on_shutdown(loop *self)
{
    const bool is_stopping = self->all->stop_us != TD_NEVER;
    if (!is_stopping && !self->all->service->traffic->draining)
        return;
    for (member *each = TAILQ_FIRST(&self->members); each; each = TAILQ_NEXT(each, link)) {
        if (is_stopping)
            td_session_refuse_calls(each->session);
        else if (td_session_takes_events(each->session))
            td_session_ask_to_leave(each->session);
        else
            continue;
        make_due(self, each);
    }
}

static void tick(loop *self)
{
    uint64_t expirations = 0;
    if (read(self->timer, &expirations, sizeof expirations) < 0)
        return;
    size_t to_ask = td_connections_full(self->all->service->connections)
                        ? TD_CEIL_DIV(self->count, ASKED_PER_TICK_DIVISOR)
                        : 0;
    for (member *each = TAILQ_FIRST(&self->members); each; each = TAILQ_NEXT(each, link)) {
        to_ask -= to_ask > 0 && td_session_make_room(each->session);
        td_session_check_times(each->session);
        make_due(self, each);
    }
}

static bool update_events(const loop *self, member *one)
{
    const uint32_t before = one->events;
    one->events = EPOLLIN | (td_session_waits_to_write(one->session) ? EPOLLOUT : 0);
    return one->events == before || epoll_ctl(self->epoll, before ? EPOLL_CTL_MOD : EPOLL_CTL_ADD,
                                              one->socket, &(struct epoll_event){one->events, {one}}) == 0;
}

static void serve_due(loop *self)
{
    while (self->due) {
        member *one = self->due;
        self->due = one->next_due;
        const bool is_readable = one->is_readable;
        one->is_due = one->is_readable = false;
        if (!td_session_serve(one->session, is_readable) || !update_events(self, one))
            close_member(self, one);
    }
}

static void dispatch(loop *self, const struct epoll_event *event)
{
    if (event->data.ptr == &self->mailbox) {
        read_letters(self);
        pass_on_shutdown(self);
    } else if (event->data.ptr == &self->timer) {
        tick(self);
    } else {
        member *one = event->data.ptr;
        one->is_readable = one->is_readable || event->events != EPOLLOUT;
        make_due(self, one);
    }
}

static bool is_finished(const loop *self)
{
    const int64_t stop_us = self->all->stop_us;
    return stop_us != TD_NEVER && (self->count == 0 || td_now_us() > stop_us);
}

static void *run(void *argument)
{
    loop *self = argument;
    while (!is_finished(self)) {
        struct epoll_event events[MAX_EVENTS];
        const int count = epoll_wait(self->epoll, events, MAX_EVENTS, -1);
        for (int i = 0; i < count; i++)
            dispatch(self, &events[i]);
        serve_due(self);
    }
    read_letters(self);
    for (member *each = TAILQ_FIRST(&self->members), *next = NULL; each; each = next) {
        next = TAILQ_NEXT(each, link);
        close_member(self, each);
    }
    return NULL;
}

static td_code start_loop(loop *self, td_error *error)
{
    TAILQ_INIT(&self->members);
    self->epoll = epoll_create1(EPOLL_CLOEXEC);
    self->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (!td_mailbox_open(&self->mailbox) ||
        epoll_ctl(self->epoll, EPOLL_CTL_ADD, self->mailbox.bell,
                  &(struct epoll_event){EPOLLIN | EPOLLET, {&self->mailbox}}) != 0 ||
        epoll_ctl(self->epoll, EPOLL_CTL_ADD, self->timer, &(struct epoll_event){EPOLLIN, {&self->timer}}) !=
            0)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "cannot start the HTTP/2 threads: %m");
    const int failure = pthread_create(&self->thread, NULL, run, self);
    self->runs = !failure;
    return failure ? td_fail(error, TD_RESOURCE_EXHAUSTED, "cannot start the HTTP/2 threads: %s",
                             strerror(failure))
                   : TD_OK;
}

td_code td_http2_start(const td_service *service, const td_security *security, td_http2 **http2,
                       td_error *error)
{
    const size_t wanted = (size_t)service->options->http_threads;
    td_http2 *self = *http2 = calloc(1, sizeof *self + wanted * sizeof(loop));
    if (!self)
        return td_fail_memory(error);
    self->service = service;
    self->security = security;
    self->stop_us = TD_NEVER;
    while (self->count < wanted) {
        loop *next = &self->loops[self->count++];
        next->all = self;
        TD_TRY(start_loop(next, error));
    }
    return TD_OK;
}

void td_http2_adopt(td_http2 *http2, const td_arrival *arrival)
{
    loop *emptiest = http2->loops;
    for (size_t i = 1; i < http2->count; i++)
        if (http2->loops[i].count < emptiest->count)
            emptiest = &http2->loops[i];
    member *one = malloc(sizeof *one);
    if (!one) {
        td_arrival_close(arrival);
        return;
    }
    *one = (member){
        {TD_NEW_CONNECTION},
        td_session_open(http2->service, arrival, http2->security->certificate, &emptiest->mailbox, one),
        arrival->socket};
    if (!one->session) {
        free(one);
        return;
    }
    emptiest->count++;
    td_mailbox_post(&emptiest->mailbox, &one->letter);
}

void td_http2_notice_draining(td_http2 *http2)
{
    for (size_t i = 0; i < http2->count; i++)
        td_mailbox_ring(&http2->loops[i].mailbox);
}

void td_http2_stop(td_http2 *http2, int64_t deadline_us)
{
    if (!http2)
        return;
    http2->stop_us = deadline_us;
    td_http2_notice_draining(http2);
    for (loop *each = http2->loops; each < http2->loops + http2->count; each++) {
        if (each->runs)
            pthread_join(each->thread, NULL);
        td_mailbox_close(&each->mailbox);
        close(each->timer);
        close(each->epoll);
    }
    free(http2);
}
