#include "proto/status.h"
#include "tests/unit/simulated_fleet.h"

CASE(batches_are_bounded_by_count_time_and_rows)
{
    BEGIN(usual, 1, 1);
    SUBMIT_MANY(12, .model = 0);
    expect_order("a bcdefghi jkl ");
    warm_up();
    SUBMIT_MANY(6, .rows = 45000);
    SUBMIT(.rows = 500000);
    expect_order("a b c d e f g ");
    warm_up();
    sim.devices[0].batch_rows = 3500;
    SUBMIT_MANY(7, .model = 0);
    expect_order("a bcd efg ");
}

CASE(a_delay_holds_only_batches_that_could_grow)
{
    BEGIN(((td_schedule_settings){5, 100, 3, 1000L * MS, 1, TD_NEVER / 2}), LANES, 1);
    for (const char *model = "01111022"; *model; model++)
        SUBMIT(.model = (size_t)(*model - '0'));
    assert_string_equal(sim.order, "bcd af "); /* the second, because the queue was full */
    run_all();
    assert_int_equal(sim.jobs[4].started_us, 1000 * MS);
}

CASE(lanes_share_a_backlog)
{
    BEGIN(USUAL_BUT(max_batch, 64), LANES, 1);
    warm_up();
    SUBMIT_MANY(20, .model = 0);
    expect_order("a b c d efghi jklmn opqrs t ");
}

CASE(a_lone_event_waits_for_the_fastest_device)
{
    BEGIN(usual, 1, 10, 1, 5);
    warm_up();
    SUBMIT_MANY(4, .model = 0);
    run_all();
    assert_int_equal(count_with(TD_OK, "1"), 4);
}

CASE(unequal_devices_finish_a_backlog_together)
{
    BEGIN(usual, 3, 8, 4, 2, 1);
    warm_up();
    const int64_t began_us = sim.now_us;
    SUBMIT_MANY(1500, .model = 0);
    assert_in_range(run_all() - began_us, 800 * MS, 816 * MS); /* the first is the best possible */
    assert_in_range(count_with(TD_OK, "0"), 90, 110);
    assert_in_range(count_with(TD_OK, "3"), 780, 820);
}

CASE(work_follows_a_change_of_speed)
{
    BEGIN(usual, 1, 1, 3);
    warm_up();
    sim.us_per_row[0] = 30;
    for (int i = 0; i < 20; i++)
        run_until_ended(SUBMIT(.model = 0));
    assert_in_range(count_with(TD_OK, "0"), 1, 12);
}

CASE(an_event_does_not_wait_long_for_a_stalled_device)
{
    BEGIN(usual, 1, 1, 20);
    warm_up();
    SUBMIT(.mark = HANGS);
    const td_job *job = SUBMIT(.model = 0);
    run_until_ended(job);
    assert_in_range(job->started_us - job->queued_us, 1, 50 * MS);
}

CASE(priorities_go_first_but_do_not_starve)
{
    BEGIN(USUAL_BUT(max_batch, 1), 1, 1);
    SUBMIT(.model = 0);
    SUBMIT(.priority = 9);
    SUBMIT(.model = 1);
    SUBMIT(.priority = 2, .model = 2);
    SUBMIT_MANY(9, .priority = 1);
    expect_order("a e f g h i j k b l m d c ");
}

CASE(clients_take_turns)
{
    BEGIN(USUAL_BUT(max_batch, 4), 1, 1);
    SUBMIT_MANY(7, .client = 1);
    SUBMIT_MANY(2, .client = 2);
    SUBMIT(.client = 3);
    expect_order("a bhjc idef g ");
}

CASE(models_share_device_time)
{
    BEGIN(usual, 1, 1);
    warm_up();
    SUBMIT_MANY(100, .model = 0, .rows = 200000);
    const td_job *last = SUBMIT_MANY(2000, .model = 1);
    run_until_ended(last);
    assert_in_range(last->finished_us - last->queued_us, 3800 * MS, 4200 * MS); /* 2000 ms are its own */
}

CASE(slow_events_leave_a_lane_to_a_quick_model)
{
    BEGIN(usual, 2, 1);
    warm_up();
    run_until_ended(SUBMIT(.model = 1));
    SUBMIT_MANY(30, .model = 0, .rows = 1000000);
    for (int i = 0; i < 20; i++) {
        const td_job *job = SUBMIT(.model = 1);
        assert_int_equal(job->started_us, job->queued_us);
        run_for(100L * MS);
    }
    run_for(7000L * MS);
    assert_int_equal(sim.schedule.executors.items[0].slow_lanes, 2);
}

CASE(a_full_queue_displaces_whoever_holds_most)
{
    BEGIN(USUAL_BUT(max_events, 4), 1, 1);
    const td_job *newest = SUBMIT_MANY(5, .client = 1);
    assert_failed_with(&SUBMIT(.client = 1)->event.error, TD_UNAVAILABLE, "max_queue_events is 4");
    assert_int_equal(SUBMIT(.client = 2)->event.error.code, TD_OK);
    assert_failed_with(&newest->event.error, TD_UNAVAILABLE, "held the most");
    assert_int_equal(SUBMIT(.client = 1, .model = 1)->event.error.code, TD_OK);
    assert_int_equal(SUBMIT(.client = 3)->event.error.code, TD_OK);
    assert_int_equal(SUBMIT(.client = 4)->event.error.code, TD_UNAVAILABLE); /* each has one */
    assert_int_equal(SUBMIT(.client = 4, .priority = 1)->event.error.code, TD_OK);
    run_all();
    assert_int_equal(count_with(TD_OK, NULL), 5);
}

CASE(bytes_are_shared_out_too)
{
    BEGIN(USUAL_BUT(max_bytes, 100), 1, 1);
    SUBMIT(.bytes = 200);
    assert_int_equal(SUBMIT(.bytes = 200)->event.error.code, TD_OK); /* nothing was waiting */
    run_all();
    SUBMIT_MANY(5, .bytes = 20);
    assert_failed_with(&SUBMIT(.bytes = 1)->event.error, TD_UNAVAILABLE, "max_queue_mib");
    assert_int_equal(SUBMIT(.bytes = 30, .model = 1)->event.error.code, TD_OK);
    run_all();
    assert_int_equal(count_with(TD_UNAVAILABLE, NULL), 3);
}

static int count_let_in(uint64_t sender)
{
    int count = 0;
    td_error error;
    for (int i = 0; i < 64; i++)
        count +=
            td_schedule_screen(&sim.schedule, &(td_job){.sender = sender}, 1, sim.now_us, &error) == TD_OK;
    return count;
}

CASE(a_sender_that_was_refused_is_turned_away_unread)
{
    BEGIN(USUAL_BUT(max_events, 4), 1, 1);
    SUBMIT_MANY(5, .model = 0);
    assert_int_equal(count_let_in(0), 64);
    SUBMIT(.model = 0);
    assert_int_equal(count_let_in(0), 2);
    assert_int_equal(count_let_in(1), 64);
    SUBMIT(.model = 1);
    SUBMIT(.model = 0);
    assert_int_equal(count_let_in(0), 64);
}

CASE(a_cancelled_event_never_starts_again)
{
    BEGIN(usual, 1, 1, 1000);
    warm_up();
    td_schedule_cancel(&sim.schedule, SUBMIT(.mark = CRASHES));
    td_schedule_cancel(&sim.schedule, SUBMIT(.model = 0));
    expect_order("a ");
    assert_int_equal(count_with(TD_CANCELLED, NULL), 2);
}

/* The queue holds far more than can be done within a deadline. */
CASE(at_ten_times_capacity_answers_are_still_in_time)
{
    BEGIN(usual, 3, 2, 2);
    warm_up();
    const int64_t began_us = sim.now_us;
    for (int i = 0; i < JOBS; i++) {
        SUBMIT(.timeout_us = 100L * MS);
        run_for(MS / 10);
    }
    int in_time = 0;
    for (size_t i = 0; i < JOBS; i++)
        in_time += sim.ends[i] && !sim.jobs[i].event.error.code &&
                   sim.jobs[i].finished_us + 5L * MS <= sim.jobs[i].deadline_us;
    assert_in_range(in_time, (sim.now_us - began_us) / MS * 9 / 10, JOBS);
}

CASE(a_burst_that_just_fits_its_deadline_is_all_run)
{
    BEGIN(usual, 1, 1);
    warm_up();
    SUBMIT_MANY(97, .timeout_us = 100L * MS);
    run_all();
    assert_int_equal(count_with(TD_OK, NULL), 97);
}

CASE(a_burst_after_light_load_has_every_cpu_lane)
{
    BEGIN(usual, LANES, 20);
    sim.devices[0].is_cpu = true;
    for (int i = 0; i < 20; i++)
        run_until_ended(SUBMIT(.model = 0));
    SUBMIT_MANY(3 * LANES, .timeout_us = 75L * MS); /* 60 ms of work */
    run_all();
    assert_int_equal(count_with(TD_OK, NULL), 20 + 3 * LANES);
    SUBMIT_MANY(100, .model = 0);
    run_all();
    assert_int_equal(td_pace_us_per_row(&sim.waitlists[0].paces[0]), 20);
}

CASE(a_client_cannot_hide_among_priorities)
{
    BEGIN(USUAL_BUT(max_events, 6), 1, 1);
    SUBMIT_MANY(3, .client = 2);
    const td_job *lowest = NULL;
    for (uint64_t priority = 5; priority < 9; priority++)
        lowest = SUBMIT(.client = 1, .priority = priority);
    assert_int_equal(SUBMIT(.client = 1, .priority = 9)->event.error.code, TD_UNAVAILABLE);
    assert_int_equal(SUBMIT(.client = 3)->event.error.code, TD_OK);
    assert_failed_with(&lowest->event.error, TD_UNAVAILABLE, "held the most");
    assert_int_equal(SUBMIT(.client = 1, .priority = 1)->event.error.code, TD_OK);
    assert_failed_with(&lowest[-1].event.error, TD_UNAVAILABLE, "held the most");
}

CASE(waiting_events_are_counted_over_versions)
{
    BEGIN(usual, 1, 1);
    SUBMIT_MANY(3, .model = 0);
    SUBMIT_MANY(4, .model = 1);
    SUBMIT(.model = 2);
    assert_int_equal(td_schedule_waiting(&sim.schedule, "versioned"), 6);
}

CASE(any_mix_gets_one_answer_each)
{
    for (uint32_t round = 1; round <= 10; round++) {
        uint32_t seed = round * 2654435761U;
        BEGIN(((td_schedule_settings){50, 3000, 6, round % 3 * 500L, 20L * MS, 200L * MS}), 1 + round % LANES,
              1, 2, 3, 9, 30);
        for (int i = 0; i < 1500; i++) {
            SUBMIT(next_bits(&seed) % MODELS, next_bits(&seed) % 100,
                   i % 50 ? 0 : next_bits(&seed) % (120 * MIB), next_bits(&seed) % 5, next_bits(&seed) % 4,
                   next_bits(&seed) % 3000, i % 2 ? 0 : next_bits(&seed) % (20 * MS),
                   next_bits(&seed) % 500 ? PLAIN : 1 + round % 2);
            if (i % 7 == 0)
                td_schedule_cancel(&sim.schedule, &sim.jobs[next_bits(&seed) % sim.submitted]);
            settle_schedule();
            run_for(next_bits(&seed) % MS);
        }
        run_all();
        for (size_t i = 0; i < sim.submitted; i++)
            assert_true(sim.jobs[i].event.error.code != TD_INTERNAL || sim.marks[i] != PLAIN);
        if (round < 10)
            end_simulation(NULL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(batches_are_bounded_by_count_time_and_rows),
        TEST(a_delay_holds_only_batches_that_could_grow),
        TEST(lanes_share_a_backlog),
        TEST(a_lone_event_waits_for_the_fastest_device),
        TEST(unequal_devices_finish_a_backlog_together),
        TEST(work_follows_a_change_of_speed),
        TEST(an_event_does_not_wait_long_for_a_stalled_device),
        TEST(priorities_go_first_but_do_not_starve),
        TEST(clients_take_turns),
        TEST(models_share_device_time),
        TEST(slow_events_leave_a_lane_to_a_quick_model),
        TEST(a_full_queue_displaces_whoever_holds_most),
        TEST(bytes_are_shared_out_too),
        TEST(a_sender_that_was_refused_is_turned_away_unread),
        TEST(a_cancelled_event_never_starts_again),
        TEST(at_ten_times_capacity_answers_are_still_in_time),
        TEST(a_burst_that_just_fits_its_deadline_is_all_run),
        TEST(a_burst_after_light_load_has_every_cpu_lane),
        TEST(a_client_cannot_hide_among_priorities),
        TEST(waiting_events_are_counted_over_versions),
        TEST(any_mix_gets_one_answer_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
