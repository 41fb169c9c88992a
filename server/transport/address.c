#include "server/transport/address.h"

#include <netdb.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static td_code split(const char *text, char host[NI_MAXHOST], const char **port, td_error *error)
{
    const char *colon = strrchr(text, ':');
    *port = colon ? colon + 1 : "";
    const size_t digits = strspn(*port, "0123456789");
    if (digits == 0 || (*port)[digits] || colon == text || strtol(*port, NULL, 10) > UINT16_MAX)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "cannot listen on '%.100s': give HOST:PORT, with a port from 0 to 65535", text);
    const int bracket = text[0] == '[' && colon[-1] == ']';
    snprintf(host, NI_MAXHOST, "%.*s", (int)(colon - text) - 2 * bracket, text + bracket);
    return TD_OK;
}

static void describe(td_address *address)
{
    char host[INET6_ADDRSTRLEN + 16] = "", port[8] = ""; /* with room for an interface's name */
    getnameinfo(&address->any, address->size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    const bool v6 = address->any.sa_family == AF_INET6;
    snprintf(address->text, sizeof address->text, v6 ? "[%s]:%s" : "%s:%s", host, port);
}

static bool is_loopback(const td_address *address)
{
    if (address->any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
    return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

td_code td_address_resolve(const char *text, bool open_allowed, td_address *address, td_error *error)
{
    char host[NI_MAXHOST];
    const char *port = NULL;
    TD_TRY(split(text, host, &port, error));
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    const int failure = getaddrinfo(host, port, &hints, &found);
    if (failure)
        return td_fail(error, TD_INVALID_ARGUMENT, "cannot listen on '%.100s': %s", text,
                       gai_strerror(failure));

    /* Where a name has both sorts of address, IPv4 is the one that every client can reach. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    *address = (td_address){.size = chosen->ai_addrlen};
    memcpy(&address->v6, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    describe(address);

    if (!open_allowed && !is_loopback(address))
        return td_fail(error, TD_FAILED_PRECONDITION,
                       "%s is not a loopback address, so give --token-file or --trusted-peers; or "
                       "--trusted-network, if everyone who can reach it may use it",
                       address->text);
    return TD_OK;
}

td_code td_address_listen(td_address *address, int *listener, td_error *error)
{
    const int on = 1;
    *listener = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*listener < 0 || setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(*listener, &address->any, address->size) != 0 || listen(*listener, SOMAXCONN) != 0 ||
        getsockname(*listener, &address->any, &address->size) != 0) {
        td_error_set(error, TD_UNAVAILABLE, "cannot listen on %s: %m", address->text);
        if (*listener >= 0)
            close(*listener);
        return TD_UNAVAILABLE;
    }
    describe(address);
    return TD_OK;
}
