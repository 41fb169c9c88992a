/* What the schedule does when a device fails, or a batch does not fit. */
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
    assert_int_equal(sim.schedule.stations_up, 2);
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
static void resend_a_hanging_event(bool cancels, int64_t patience_us)
{
    BEGIN(usual, 3, 1, 1, 1, 1);
    warm_up();
    for (int i = 0; i < 20; i++) {
        td_job *culprit = SUBMIT(.mark = HANGS), *mate = SUBMIT(.identity = 1);
        run_for(patience_us);
        if (cancels) {
            td_schedule_cancel(&sim.schedule, culprit);
            td_schedule_cancel(&sim.schedule, mate);
        }
    }
    run_all();
    run_for(usual.timeout_us);
    assert_int_equal(sim.schedule.stations_up, 2);
    assert_failed_with(&SUBMIT(.mark = HANGS)->event.error, TD_INTERNAL, "already");
    const td_job *innocent = SUBMIT(.identity = 1);
    run_all();
    assert_int_equal(innocent->event.error.code, TD_OK);
}

CASE(a_resent_event_takes_two_devices_and_no_more)
{
    const int64_t patience_us[] = {20L * MS, 300L * MS, 25000L * MS, 70000L * MS};
    for (size_t i = 0; i < TD_COUNT(patience_us); i++) {
        resend_a_hanging_event(true, patience_us[i]);
        end_simulation(NULL);
    }
    resend_a_hanging_event(false, 300L * MS);
}

CASE(an_event_twice_in_bad_company_is_not_banned)
{
    BEGIN(USUAL_BUT(batch_delay_us, MS), 1, 1, 1, 1, 1, 1);
    for (int32_t culprit = 2; culprit <= 3; culprit++) {
        td_job *innocent = SUBMIT(.identity = 1), *mate = SUBMIT(.mark = HANGS, .identity = culprit);
        run_for(MS + 1);
        assert_int_equal(innocent->batch_size, 2);
        td_schedule_cancel(&sim.schedule, mate);
        if (culprit == 2)
            sim.schedule.batches[0].expected_us = 1e9; /* so that it does not seem to have stalled */
    }
    run_all();
    assert_int_equal(sim.schedule.stations_up, 3);
    assert_int_equal(count_with(TD_OK, NULL), 2);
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
    assert_int_equal(sim.schedule.stations_up, 1);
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
