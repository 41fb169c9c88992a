/* Addresses are only parsed here: no socket is opened. */
#include "server/transport/address.h"
#include "tests/unit/testing.h"

static void loopback_needs_no_trust(void **state)
{
    (void)state;
    const char *const cases[][2] = {{"127.0.0.1:8000", "127.0.0.1:8000"},
                                    {"127.3.2.1:0", "127.3.2.1:0"},
                                    {"localhost:65535", "127.0.0.1:65535"},
                                    {"[::1]:80", "[::1]:80"}};
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        td_address address;
        td_error error;
        assert_int_equal(td_address_resolve(cases[i][0], false, &address, &error), TD_OK);
        assert_string_equal(address.text, cases[i][1]);
    }
}

static void any_other_address_needs_trust(void **state)
{
    (void)state;
    const char *const cases[] = {"0.0.0.0:8000", "0:8000", "[::]:8000", "192.0.2.127:1", "[2001:db8::1]:1"};
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        td_address address;
        td_error error = {0};
        td_address_resolve(cases[i], false, &address, &error);
        assert_failed_with(&error, TD_FAILED_PRECONDITION, "--trusted-network");
        assert_int_equal(td_address_resolve(cases[i], true, &address, &error), TD_OK);
    }
}

static void malformed_addresses_are_refused(void **state)
{
    (void)state;
    const char *const cases[] = {"",
                                 "8000",
                                 ":8000",
                                 "127.0.0.1",
                                 "127.0.0.1:",
                                 "127.0.0.1:65536",
                                 "127.0.0.1:-1",
                                 "127.0.0.1:80x",
                                 "[::1]"};
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        td_address address;
        td_error error = {0};
        td_address_resolve(cases[i], true, &address, &error);
        assert_failed_with(&error, TD_INVALID_ARGUMENT, "HOST:PORT");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loopback_needs_no_trust),
        cmocka_unit_test(any_other_address_needs_trust),
        cmocka_unit_test(malformed_addresses_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
