/* A set of IP networks, such as those whose clients need no token. */
#ifndef TD_SERVER_NETWORKS_H
#define TD_SERVER_NETWORKS_H

#include <netinet/in.h>

#include "common/error.h"

enum { TD_MAX_NETWORKS = 256 };

/* The addresses that have the same first `bits` as `address`. An IPv4 one is kept as IPv6 maps it. */
typedef struct {
    struct in6_addr address;
    int bits;
} td_network;

/* A zeroed set is empty. */
typedef struct {
    td_network items[TD_MAX_NETWORKS];
    size_t count;
} td_networks;

/* Adds a list such as "10.1.0.0/16, 192.0.2.7, fd00::/8". To catch slips that would let in more than was
 * meant, it refuses a network of every address, and one with bits set beyond its prefix. */
td_code td_networks_add(td_networks *networks, const char *list, td_error *error);
/* Whether any network has `address`, which is an in_addr if `family` is AF_INET, and otherwise an in6_addr.
 */
bool td_networks_contain(const td_networks *networks, int family, const void *address);

#endif
