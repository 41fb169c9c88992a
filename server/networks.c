#include "server/networks.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    IPV6_BITS = 128,
    MAPPING_BITS = 96, /* IPv6 maps an IPv4 address by putting this many bits before it */
};

static struct in6_addr widen(int family, const void *address)
{
    struct in6_addr wide = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    const size_t at = family == AF_INET ? MAPPING_BITS / 8 : 0;
    memcpy(wide.s6_addr + at, address, sizeof wide - at);
    return wide;
}

static bool has(const td_network *network, struct in6_addr address)
{
    if (IN6_IS_ADDR_V4MAPPED(&address) &&
        network->bits < MAPPING_BITS) /* an IPv6 network has no IPv4 hosts */
        return false;
    for (int i = 0; i < IPV6_BITS / 8; i++)
        address.s6_addr[i] &= 0xff00 >> TD_MIN(TD_MAX(network->bits - 8 * i, 0), 8);
    return IN6_ARE_ADDR_EQUAL(&address, &network->address);
}

static bool parse(const char *item, td_network *network)
{
    char host[INET6_ADDRSTRLEN];
    const char *slash = strchrnul(item, '/');
    const int family = strchr(item, ':') ? AF_INET6 : AF_INET;
    struct in6_addr address;
    if (snprintf(host, sizeof host, "%.*s", (int)(slash - item), item) >= (int)sizeof host ||
        inet_pton(family, host, &address) != 1)
        return false;
    *network = (td_network){widen(family, &address), IPV6_BITS};
    if (!*slash)
        return true;
    const size_t digits = strspn(slash + 1, "0123456789");
    if (digits == 0 || digits > 3 || slash[1 + digits])
        return false;
    network->bits = (int)strtol(slash + 1, NULL, 10) + (family == AF_INET ? MAPPING_BITS : 0);
    return network->bits <= IPV6_BITS;
}

static td_code add(td_networks *networks, const char *item, td_error *error)
{
    td_network network;
    if (!parse(item, &network))
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "'%s' is not an IP address, or a network such as 10.1.0.0/16", item);
    if (network.bits == (IN6_IS_ADDR_V4MAPPED(&network.address) ? MAPPING_BITS : 0))
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "'%s' is every address; if that is meant, give --trusted-network", item);
    if (!has(&network, network.address))
        return td_fail(error, TD_INVALID_ARGUMENT, "'%s' has bits set beyond its prefix", item);
    if (networks->count == TD_MAX_NETWORKS)
        return td_fail(error, TD_INVALID_ARGUMENT, "there may be up to %d networks", TD_MAX_NETWORKS);
    networks->items[networks->count++] = network;
    return TD_OK;
}

td_code td_networks_add(td_networks *networks, const char *list, td_error *error)
{
    static const char separators[] = ", ";
    while (*(list += strspn(list, separators))) {
        char item[2 * INET6_ADDRSTRLEN]; /* one that is cut short is still too long to be valid */
        const size_t length = strcspn(list, separators);
        snprintf(item, sizeof item, "%.*s", (int)TD_MIN(length, sizeof item - 1), list);
        TD_TRY(add(networks, item, error));
        list += length;
    }
    return TD_OK;
}

bool td_networks_contain(const td_networks *networks, int family, const void *address)
{
    const struct in6_addr wide = widen(family, address);
    for (size_t i = 0; i < networks->count; i++)
        if (has(&networks->items[i], wide))
            return true;
    return false;
}
