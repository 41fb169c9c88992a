/* The client library's choice between servers, on a clock of the test's own. */

#include "client/library/servers.h"
#include "proto/clock.h"
#include "tests/unit/testing.h"

enum { NOW = 100 * TD_US_PER_S, WAITS = -1, FAILS = -2 };

static td_servers servers;

static int open_three(void **state)
{
    td_error error;
    (void)state;
    const td_code code = td_servers_open(&servers, "a:1,b:1,c:1", &error);
    servers.random_state[0] = servers.random_state[1] = servers.random_state[2] = 1;
    return code;
}

static int close_all(void **state)
{
    (void)state;
    td_servers_close(&servers);
    return 0;
}

static long choose(const td_trial *trials, int64_t now_us, int64_t retry_until_us)
{
    int64_t again_us = 0;
    const td_server *server = td_servers_choose(&servers, trials, now_us, retry_until_us, &again_us);
    assert_true(server || again_us > now_us);
    return server ? server - servers.items : again_us == TD_NEVER ? FAILS : WAITS;
}

static void events_go_to_the_least_loaded(void **state)
{
    (void)state;
    servers.items[1].in_flight = 6;
    for (int i = 0; i < 24; i++)
        servers.items[choose(NULL, NOW, TD_NEVER)].in_flight++;
    for (int i = 0; i < 3; i++)
        assert_int_equal(servers.items[i].in_flight, 10);
}

static void a_frozen_server_is_the_last_resort(void **state)
{
    (void)state;
    servers.items[0].is_frozen = servers.items[1].is_frozen = true;
    servers.items[2].in_flight = 100;
    assert_int_equal(choose(NULL, NOW, TD_NEVER), 2);
    const td_trial trials[] = {TD_UNTRIED, TD_UNTRIED, TD_TRIED};
    td_servers_note_failure(&servers, &servers.items[2], 0, NOW);
    assert_int_equal(choose(trials, NOW, TD_NEVER), WAITS);
    assert_true(td_servers_offer_escape(&servers, trials, true));
    assert_int_equal(choose(trials, NOW, 0), 0);
    assert_false(td_servers_offer_escape(&servers, trials, false));
    td_server_note_life(&servers.items[1], NOW);
    assert_int_equal(choose(trials, NOW, TD_NEVER), 1);
}

static void other_clients_queues_count_for_a_while(void **state)
{
    (void)state;
    td_servers_note_queue(&servers, &servers.items[0], 900, 0, NOW);
    assert_int_equal(choose(NULL, NOW, TD_NEVER), 0);
    servers.items[0].in_flight = 5; /* the queue is our own, and a quick event does not make it look longer */
    td_servers_note_queue(&servers, &servers.items[0], 80000, 20000, NOW);
    td_servers_note_queue(&servers, &servers.items[0], 80000, 5, NOW);
    servers.items[0].in_flight = 0;
    assert_int_equal(choose(NULL, NOW, TD_NEVER), 0);
    td_servers_note_queue(&servers, &servers.items[0], 80000, 20000, NOW);
    int chosen[3] = {0};
    for (int i = 0; i < 100; i++)
        chosen[choose(NULL, NOW, TD_NEVER)]++;
    assert_true(chosen[0] == 0 && chosen[1] > 10 && chosen[2] > 10);
    assert_int_equal(choose(NULL, NOW + 2 * TD_US_PER_S, TD_NEVER), 0);
}

static void pauses_grow_to_a_limit_and_end_with_an_answer(void **state)
{
    (void)state;
    td_server *server = &servers.items[0];
    int64_t now_us = NOW;
    for (int i = 0; i < 100; i++) {
        for (int together = 0; together < 5; together++)
            td_servers_note_failure(&servers, server, 0, now_us);
        const int64_t longest_us = 10000 << TD_MIN(i, 6);
        assert_in_range(server->paused_until_us - now_us, longest_us / 2, longest_us);
        assert_int_equal(choose(NULL, now_us, TD_NEVER), 1);
        now_us = server->paused_until_us;
    }
    assert_int_equal(choose(NULL, now_us, TD_NEVER), 0);
    /* One event probes it, however busy the others are. */
    server->in_flight = 1;
    servers.items[1].in_flight = servers.items[2].in_flight = 50;
    assert_int_not_equal(choose(NULL, now_us, TD_NEVER), 0);
    td_servers_note_answer(&servers, server, true);
    assert_int_equal(choose(NULL, now_us, TD_NEVER), 0);
}

static void a_call_waits_for_a_pause_only_if_it_has_time(void **state)
{
    (void)state;
    for (int i = 0; i < 3; i++)
        td_servers_note_failure(&servers, &servers.items[i], 0, NOW);
    const td_trial some[] = {TD_TRIED, TD_HOPELESS, TD_UNTRIED}, all[] = {TD_HOPELESS, TD_TRIED, TD_HOPELESS};
    assert_int_equal(choose(some, NOW, TD_NEVER), WAITS);
    assert_int_equal(choose(some, NOW, NOW + 1), 2);
    assert_int_equal(choose(all, NOW, NOW + 1), FAILS);
    assert_int_equal(choose(all, NOW + TD_US_PER_S, TD_NEVER), 1);
    assert_int_equal(choose(all, NOW + TD_US_PER_S, 0), FAILS);
}

static void a_server_that_hung_is_the_last_resort(void **state)
{
    (void)state;
    td_servers_note_failure(&servers, &servers.items[0], TD_US_PER_S, NOW);
    servers.items[1].in_flight = servers.items[2].in_flight = 50;
    assert_int_not_equal(choose(NULL, NOW + 9 * TD_US_PER_S, TD_NEVER), 0);
    assert_int_equal(choose((td_trial[]){TD_UNTRIED, TD_HOPELESS, TD_HOPELESS}, NOW + TD_US_PER_S, TD_NEVER),
                     0);
    assert_int_equal(choose(NULL, NOW + 11 * TD_US_PER_S, TD_NEVER), 0);
}

#define WITH_THREE(test) cmocka_unit_test_setup_teardown(test, open_three, close_all)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_THREE(events_go_to_the_least_loaded),
        WITH_THREE(a_frozen_server_is_the_last_resort),
        WITH_THREE(other_clients_queues_count_for_a_while),
        WITH_THREE(pauses_grow_to_a_limit_and_end_with_an_answer),
        WITH_THREE(a_call_waits_for_a_pause_only_if_it_has_time),
        WITH_THREE(a_server_that_hung_is_the_last_resort),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
