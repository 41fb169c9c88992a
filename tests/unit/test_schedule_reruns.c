/* What the schedule does when a device fails, or a batch does not fit. */
#include <stdlib.h>

#include "proto/status.h"
#include "tests/unit/simulated_fleet.h"

static void expect_only_the_culprit_refused(mark fault)
{
    BEGIN(usual, 3, 1, 1, 1, 1);
    warm_up();
    SUBMIT_MANY(100, .model = 0);
    const td_job *culprit = SUBMIT(.mark = fault);
    SUBMIT_MANY(300, .model = 0);
    run_all();
    assert_failed_with(&culprit->event.error, TD_INTERNAL, "do not retry");
    assert_int_equal(culprit->inputs_in_use, fault == HANGS);
    assert_int_equal(count_with(TD_OK, NULL), 400);
    int rerun = 0;
    for (size_t i = 0; i < sim.submitted; i++) {
        assert_in_range(sim.starts[i], 1, 2);
        rerun += sim.starts[i] == 2;
        assert_true(sim.starts[i] == 1 || sim.jobs[i].batch_size == 1);
    }
    assert_true(rerun > 1);
    assert_failed_with(&SUBMIT(.mark = fault)->event.error, TD_INTERNAL, "already");
    assert_int_equal(sim.schedule.executors.up, 2);
}

CASE(a_crashing_event_takes_two_devices_and_no_more)
{
    expect_only_the_culprit_refused(CRASHES);
}

CASE(a_hanging_event_takes_two_devices_and_no_more)
{
    expect_only_the_culprit_refused(HANGS);
}

/* Each request is given up on, and sent again, long before the device's timeout. */
static void resend_a_hanging_event(bool cancels, int64_t loading_timeout_us)
{
    BEGIN(usual, 3, 1, 1, 1, 1);
    warm_up();
    for (int i = 0; i < 20; i++) {
        td_job *culprit = SUBMIT(.mark = HANGS), *mate = SUBMIT(.identity = 1);
        run_for(loading_timeout_us);
        if (cancels) {
            td_schedule_cancel(&sim.schedule, culprit);
            td_schedule_cancel(&sim.schedule, mate);
        }
    }
    run_all();
    run_for(usual.timeout_us);
    assert_int_equal(sim.schedule.executors.up, 2);
    assert_failed_with(&SUBMIT(.mark = HANGS)->event.error, TD_INTERNAL, "already");
    const td_job *innocent = SUBMIT(.identity = 1);
    run_all();
    assert_int_equal(innocent->event.error.code, TD_OK);
}

CASE(a_resent_event_takes_two_devices_and_no_more)
{
    const int64_t loading_timeout_us[] = {20L * MS, 300L * MS, 25000L * MS, 70000L * MS};
    for (size_t i = 0; i < TD_COUNT(loading_timeout_us); i++) {
        resend_a_hanging_event(true, loading_timeout_us[i]);
        end_simulation(NULL);
    }
    resend_a_hanging_event(false, 300L * MS);
}

/* Copies come in bursts or at intervals, for any model, among other events; and some clients give up. */
static void resend_at_random(uint64_t seed)
{
    static const int64_t pauses_us[] = {0, 0, 0, 300, 3L * MS, 150L * MS, 1000L * MS, 31000L * MS};
    unsigned short dice[3] = {(unsigned short)seed, 1, 2};
    BEGIN(usual, 1 + (int)(seed % 3), 1, 1, 2, 3, 1);
    if (seed % 4)
        warm_up();
    const mark fault = seed % 5 ? HANGS : CRASHES;
    const long kinds_of_pause = 1 + nrand48(dice) % (long)TD_COUNT(pauses_us);
    for (int i = 0; i < 40; i++) {
        td_job *culprit = SUBMIT(.mark = fault, .model = nrand48(dice) % MODELS, .client = nrand48(dice) % 3,
                                 .timeout_us = nrand48(dice) % 4 ? 0 : 1000L * MS);
        for (long others = nrand48(dice) % 4; others > 0; others--)
            SUBMIT(.model = nrand48(dice) % MODELS, .identity = nrand48(dice) % 4);
        run_for(pauses_us[nrand48(dice) % kinds_of_pause]);
        if (nrand48(dice) % 3 == 0 && sim.ends[culprit - sim.jobs] == 0)
            td_schedule_cancel(&sim.schedule, culprit);
        settle_schedule();
    }
    SUBMIT(.mark = fault);
    run_all();
    if (sim.schedule.executors.up != 3)
        fail_msg("seed %d left %zu of 5 devices", (int)seed, sim.schedule.executors.up);
    for (size_t i = 0; i < sim.submitted; i++)
        assert_int_equal(sim.jobs[i].event.error.code == TD_OK, sim.marks[i] == PLAIN);
}

CASE(however_an_event_is_resent_it_takes_two_devices)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        if (seed > 0)
            end_simulation(NULL);
        resend_at_random(seed);
    }
}

CASE(copies_of_a_harmless_event_use_every_device)
{
    BEGIN(usual, 1, 1, 1, 1, 1);
    warm_up();
    int64_t took_us[2];
    for (int32_t identity = 0; identity <= 1; identity++) {
        const int64_t began_us = sim.now_us;
        SUBMIT_MANY(400, .identity = identity);
        took_us[identity] = run_all() - began_us;
    }
    assert_in_range(took_us[1], 100 * MS, took_us[0] + MS); /* they wait for the first */
}

CASE(success_with_one_model_does_not_clear_another)
{
    BEGIN(usual, 1, 1, 1, 1, 1);
    warm_up();
    td_job *first = SUBMIT(.mark = CRASHES, .identity = 1);
    td_schedule_cancel(&sim.schedule, first);
    run_all();
    const td_job *last = SUBMIT_MANY(20, .model = 2, .identity = 1);
    run_all();
    assert_true(last[-5].batch_size > 1);
    SUBMIT_MANY(4, .mark = CRASHES, .identity = 1);
    run_all();
    assert_int_equal(count_with(TD_OK, NULL), 20);
    assert_int_equal(sim.schedule.executors.up, 2);
}

CASE(time_spent_suspended_does_not_count_towards_a_hang)
{
    BEGIN(usual, 1, 1, 1);
    SUBMIT(.rows = 1000L * MS);
    SUBMIT(.mark = HANGS);
    for (int i = 0; i < 5; i++) {
        sim.now_us += 2 * usual.timeout_us;
        settle_schedule();
    }
    run_for(usual.timeout_us - 1000L * MS);
    assert_int_equal(count_with(TD_OK, "0"), 1);
    assert_int_equal(sim.schedule.executors.up, 2);
    run_for(1000L * MS);
    assert_int_equal(sim.schedule.executors.up, 1);
}

CASE(an_event_twice_in_bad_company_is_not_banned)
{
    BEGIN(USUAL_BUT(batch_delay_us, MS), 1, 1, 1, 1, 1, 1);
    SUBMIT_MANY(2, .identity = 1); /* or its copies would keep to one device */
    run_all();
    for (int32_t culprit = 2; culprit <= 3; culprit++) {
        td_job *innocent = SUBMIT(.identity = 1), *mate = SUBMIT(.mark = HANGS, .identity = culprit);
        run_for(MS + 1);
        assert_int_equal(innocent->batch_size, 2);
        td_schedule_cancel(&sim.schedule, mate);
        if (culprit == 2)
            sim.schedule.executors.batches[innocent->device[0] - '0'].expected_us =
                1e9; /* so that it does not seem to have stalled */
    }
    run_all();
    assert_int_equal(sim.schedule.executors.up, 3);
    assert_int_equal(count_with(TD_OK, NULL), 4);
}

CASE(copies_of_a_cleared_event_are_batched_again)
{
    BEGIN(usual, 1, 1, 1);
    warm_up();
    sim.broken[0] = CRASHES;
    const td_job *last = SUBMIT_MANY(60, .identity = 1);
    run_all();
    assert_int_equal(count_with(TD_OK, NULL), 60);
    assert_true(last[-10].batch_size > 1);
}

CASE(devices_that_died_while_idle_are_not_blamed_on_an_event)
{
    BEGIN(usual, 1, 1, 2, 3, 4);
    warm_up();
    sim.broken[0] = sim.broken[1] = CRASHES;
    sim.broken[2] = HANGS;
    SUBMIT(.model = 0);
    run_all();
    assert_int_equal(count_with(TD_OK, "3"), 1);
    assert_int_equal(sim.schedule.executors.up, 1);
}

CASE(a_suspect_stays_off_the_cpu_while_a_gpu_is_left)
{
    BEGIN(usual, 1, 1, 2, 50);
    sim.devices[1].is_cpu = true;
    warm_up();
    const td_job *culprit = SUBMIT(.mark = CRASHES);
    run_all();
    assert_failed_with(&culprit->event.error, TD_INTERNAL, "brought down 0 and then 2");
}

CASE(the_last_device_takes_the_queue_with_it)
{
    BEGIN(usual, 1, 1);
    const td_job *running = SUBMIT(.mark = CRASHES), *waiting = SUBMIT(.model = 0);
    run_all();
    assert_failed_with(&running->event.error, TD_UNAVAILABLE, TD_DEVICE_LOST);
    assert_failed_with(&waiting->event.error, TD_UNAVAILABLE, "every device has failed");
    assert_failed_with(&SUBMIT(.model = 0)->event.error, TD_UNAVAILABLE, "every device has failed");
}

CASE(a_large_event_finds_the_device_that_it_fits)
{
    BEGIN(usual, 2, 1, 10);
    sim.devices[1].memory.limit = 400L * MIB;
    warm_up();
    run_until_ended(SUBMIT(.demand = 80L * MIB));
    run_until_ended(SUBMIT(.demand = 150L * MIB, .rows = 2000));
    run_until_ended(SUBMIT(.demand = 150L * MIB, .rows = 2000));
    run_until_ended(SUBMIT(.model = 0));
    const td_job *huge = SUBMIT(.demand = 401L * MIB);
    expect_order("a a b b c d e ");
    assert_int_equal(count_with(TD_OK, "1"), 2);
    assert_failed_with(&huge->event.error, TD_RESOURCE_EXHAUSTED,
                       "at least 401 MiB of working memory, and no device has more than 400");
}

CASE(batches_shrink_after_one_did_not_fit)
{
    BEGIN(usual, 1, 1);
    warm_up();
    SUBMIT_MANY(17, .demand = 10L * MIB);
    expect_order("a bcdefghi jklm nopq ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_crashing_event_takes_two_devices_and_no_more),
        TEST(a_hanging_event_takes_two_devices_and_no_more),
        TEST(a_resent_event_takes_two_devices_and_no_more),
        TEST(however_an_event_is_resent_it_takes_two_devices),
        TEST(copies_of_a_harmless_event_use_every_device),
        TEST(success_with_one_model_does_not_clear_another),
        TEST(time_spent_suspended_does_not_count_towards_a_hang),
        TEST(an_event_twice_in_bad_company_is_not_banned),
        TEST(copies_of_a_cleared_event_are_batched_again),
        TEST(devices_that_died_while_idle_are_not_blamed_on_an_event),
        TEST(a_suspect_stays_off_the_cpu_while_a_gpu_is_left),
        TEST(the_last_device_takes_the_queue_with_it),
        TEST(a_large_event_finds_the_device_that_it_fits),
        TEST(batches_shrink_after_one_did_not_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
