#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "common/macros.h"
#include "server/networks.h"
#include "tests/unit/testing.h"

static bool contains(const td_networks *networks, const char *text)
{
    const int family = strchr(text, ':') ? AF_INET6 : AF_INET;
    struct in6_addr address;
    assert_int_equal(inet_pton(family, text, &address), 1);
    return td_networks_contain(networks, family, &address);
}

static void addresses_are_in_their_own_networks_alone(void **state)
{
    (void)state;
    td_networks networks = {0};
    td_error error;
    assert_false(contains(&networks, "127.0.0.1"));
    assert_int_equal(td_networks_add(&networks, " 10.1.0.0/17,192.0.2.7, fd00::/8 ::/2,", &error), TD_OK);
    const char *const inside[] = {"10.1.0.0",  "10.1.127.255", "::ffff:10.1.2.3",
                                  "192.0.2.7", "fdff::1",      "::1"};
    const char *const outside[] = {"10.1.128.0", "10.0.255.255", "192.0.2.6", "fc00::1", "::ffff:127.0.0.1"};
    for (size_t i = 0; i < TD_COUNT(inside); i++)
        assert_true(contains(&networks, inside[i]));
    for (size_t i = 0; i < TD_COUNT(outside); i++)
        assert_false(contains(&networks, outside[i]));
}

static void only_the_bits_of_the_prefix_count(void **state)
{
    (void)state;
    for (int bits = 1; bits <= 32; bits++) {
        const uint32_t start = 0xc6336455 & UINT32_MAX << (32 - bits);
        char text[32];
        snprintf(text, sizeof text, "%s/%d", inet_ntoa((struct in_addr){htonl(start)}), bits);
        td_networks networks = {0};
        td_error error;
        assert_int_equal(td_networks_add(&networks, text, &error), TD_OK);
        for (int changed = 0; changed < 32; changed++) {
            const struct in_addr address = {htonl(start ^ 0x80000000 >> changed)};
            assert_int_equal(td_networks_contain(&networks, AF_INET, &address), changed >= bits);
        }
    }
}

static void slips_are_refused(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"0.0.0.0/0", "every address"},     {"::/0", "every address"},
        {"::ffff:0:0/96", "every address"}, {"10.1.2.3/8", "beyond its prefix"},
        {"10.0.0.0/33", "is not an IP"},    {"10.0.0.0/", "is not an IP"},
        {"10.0.0.0/-8", "is not an IP"},    {"10.1", "is not an IP"},
        {"localhost", "is not an IP"},      {"10.0.0.1:80", "is not an IP"},
    };
    td_networks networks = {0};
    td_error error = {0};
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        td_networks_add(&networks, cases[i][0], &error);
        assert_failed_with(&error, TD_INVALID_ARGUMENT, cases[i][1]);
    }
    for (int i = 0; i <= TD_MAX_NETWORKS; i++)
        assert_int_equal(td_networks_add(&networks, "::1", &error) == TD_OK, i < TD_MAX_NETWORKS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_are_in_their_own_networks_alone),
        cmocka_unit_test(only_the_bits_of_the_prefix_count),
        cmocka_unit_test(slips_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
