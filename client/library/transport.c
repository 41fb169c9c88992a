#include "client/library/transport.h"

#include <limits.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "proto/clock.h"

static int on_interest(CURL *curl, curl_socket_t socket, int interest, void *argument, void *unused)
{
    (void)curl, (void)unused;
    const td_transport *transport = argument;
    struct epoll_event event = {
        (interest & CURL_POLL_IN ? EPOLLIN : 0) | (interest & CURL_POLL_OUT ? EPOLLOUT : 0), {.fd = socket}};
    if (interest == CURL_POLL_REMOVE)
        epoll_ctl(transport->epoll, EPOLL_CTL_DEL, socket, NULL);
    else if (epoll_ctl(transport->epoll, EPOLL_CTL_ADD, socket, &event) != 0)
        epoll_ctl(transport->epoll, EPOLL_CTL_MOD, socket, &event);
    return 0;
}

static int on_timer(CURLM *multi, long wait_ms, void *transport)
{
    (void)multi;
    ((td_transport *)transport)->due_us = wait_ms < 0 ? TD_NEVER : td_now_us() + wait_ms * TD_US_PER_MS;
    return 0;
}

static curl_socket_t open_socket(void *transport, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)purpose;
    td_buffer *is_socket = &((td_transport *)transport)->is_socket;
    const int opened = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    if (opened < 0)
        return CURL_SOCKET_BAD;
    while (is_socket->size <= (size_t)opened) {
        if (!td_buffer_append(is_socket, "", 1)) {
            close(opened);
            return CURL_SOCKET_BAD;
        }
    }
    is_socket->bytes[opened] = true;
    return opened;
}

static int close_socket(void *transport, curl_socket_t socket)
{
    td_buffer *is_socket = &((td_transport *)transport)->is_socket;
    if ((size_t)socket < is_socket->size)
        is_socket->bytes[socket] = false;
    return close(socket);
}

td_code td_transport_open(td_transport *transport, td_error *error)
{
    *transport = (td_transport){curl_multi_init(), .due_us = TD_NEVER};
    transport->epoll = epoll_create1(EPOLL_CLOEXEC);
    transport->wake_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    /* It is edge-triggered, so each wake is seen once and the eventfd need never be read. */
    struct epoll_event wake = {EPOLLIN | EPOLLET, {.fd = transport->wake_descriptor}};
    if (transport->epoll < 0 || transport->wake_descriptor < 0 ||
        epoll_ctl(transport->epoll, EPOLL_CTL_ADD, transport->wake_descriptor, &wake) != 0)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "cannot open a descriptor: %m");
    if (!transport->multi)
        return td_fail_memory(error);
    curl_multi_setopt(transport->multi, CURLMOPT_SOCKETFUNCTION, on_interest);
    curl_multi_setopt(transport->multi, CURLMOPT_SOCKETDATA, transport);
    curl_multi_setopt(transport->multi, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(transport->multi, CURLMOPT_TIMERDATA, transport);
    /* The default would close connections whenever few calls are in flight. */
    curl_multi_setopt(transport->multi, CURLMOPT_MAXCONNECTS, (long)INT_MAX);
    return TD_OK;
}

void td_transport_abandon(td_transport *transport)
{
    for (size_t i = 0; i < transport->is_socket.size; i++)
        if (transport->is_socket.bytes[i])
            close((int)i);
    close(transport->epoll);
    close(transport->wake_descriptor);
}

void td_transport_close(td_transport *transport)
{
    curl_multi_cleanup(transport->multi);
    close(transport->epoll);
    close(transport->wake_descriptor);
    td_buffer_free(&transport->is_socket);
}

td_code td_transport_add(td_transport *transport, CURL *curl, td_error *error)
{
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, transport);
    curl_easy_setopt(curl, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(curl, CURLOPT_CLOSESOCKETDATA, transport);
    return curl_multi_add_handle(transport->multi, curl) == CURLM_OK ? TD_OK : td_fail_memory(error);
}

void td_transport_remove(td_transport *transport, CURL *curl)
{
    curl_multi_remove_handle(transport->multi, curl);
}

void td_transport_wait(td_transport *transport, int64_t until_us)
{
    const int64_t left_us = TD_MIN(until_us, transport->due_us) - td_now_us();
    const int64_t wait_ms = left_us <= 0 ? 0 : TD_CEIL_DIV(left_us, TD_US_PER_MS);
    transport->ready_count = epoll_wait(transport->epoll, transport->ready, TD_COUNT(transport->ready),
                                        wait_ms > INT_MAX ? -1 : (int)wait_ms);
}

void td_transport_wake(const td_transport *transport)
{
    eventfd_write(transport->wake_descriptor, 1);
}

void td_transport_work(td_transport *transport)
{
    int running = 0;
    for (int i = 0; i < transport->ready_count; i++) {
        const struct epoll_event *event = &transport->ready[i];
        const int flags = (event->events & (EPOLLIN | EPOLLHUP | EPOLLERR) ? CURL_CSELECT_IN : 0) |
                          (event->events & (EPOLLOUT | EPOLLERR) ? CURL_CSELECT_OUT : 0);
        if (event->data.fd != transport->wake_descriptor)
            curl_multi_socket_action(transport->multi, event->data.fd, flags, &running);
    }
    if (td_now_us() < transport->due_us)
        return;
    curl_multi_socket_action(transport->multi, CURL_SOCKET_TIMEOUT, 0, &running);
    /* libcurl does not repeat a time that it has given, though rounding may have woken us before it. */
    long wait_ms = -1;
    curl_multi_timeout(transport->multi, &wait_ms);
    on_timer(transport->multi, wait_ms, transport);
}

CURL *td_transport_next_ended(td_transport *transport, CURLcode *outcome)
{
    int left = 0;
    const CURLMsg *message = curl_multi_info_read(transport->multi, &left);
    if (!message)
        return NULL;
    *outcome = message->data.result;
    return message->easy_handle;
}
