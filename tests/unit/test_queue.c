#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "server/queue.h"
#include "tests/unit/wire_testing.h"

enum { JOBS = 2000, MAX_BATCH = 8, MODELS = 3, LANES = 4 };

static const td_queue_settings roomy = {MODELS, 1, JOBS, SIZE_MAX / 2, MAX_BATCH};
static const int64_t an_hour_us = 3600LL * TD_US_PER_S;

static td_queue *queue;
static td_job jobs[JOBS], *batch[MAX_BATCH];
static size_t submitted;
static atomic_int times_queued[JOBS], times_done[JOBS];
static sem_t done;

static void count_queued(td_job *job)
{
    times_queued[job - jobs]++;
}

static void count_done(td_job *job)
{
    times_done[job - jobs]++;
    sem_post(&done);
}

static void open_queue(td_queue_settings settings)
{
    td_error error;
    submitted = 0;
    sem_init(&done, 0, 0);
    assert_int_equal(td_queue_create(&settings, &queue, &error), TD_OK);
}

/* However a test ends, every job that was queued has been answered once, and no other has. */
static int close_queue(void **state)
{
    (void)state;
    td_queue_free(queue);
    sem_destroy(&done);
    for (size_t i = 0; i < submitted; i++) {
        assert_in_range(times_queued[i], 0, 1);
        assert_int_equal(times_done[i], times_queued[i]);
        times_queued[i] = times_done[i] = 0;
    }
    return 0;
}

static td_code submit(size_t model, size_t bytes, int64_t deadline_us)
{
    td_job *job = &jobs[submitted++];
    *job = (td_job){.model = model, bytes, deadline_us, count_queued, count_done};
    return td_queue_submit(queue, job);
}

/* One job for each digit, which is its model. */
static void submit_all(const char *models)
{
    for (; *models; models++)
        assert_int_equal(submit((size_t)(*models - '0'), 1, TD_NEVER), TD_OK);
}

/* Each letter is a job, by its order of submission. */
static void expect_batch(const char *letters)
{
    const size_t count = td_queue_take(queue, batch);
    assert_int_equal(count, strlen(letters));
    for (size_t i = 0; i < count; i++) {
        assert_ptr_equal(batch[i], &jobs[letters[i] - 'a']);
        assert_int_equal(batch[i]->batch_size, count);
    }
    td_queue_finish(queue, batch, count);
}

static void a_lane_takes_what_waits_for_the_oldest_model(void **state)
{
    (void)state;
    open_queue(roomy);
    submit_all("1012102222222222");
    expect_batch("ace");
    expect_batch("bf");
    expect_batch("dghijklm");
    expect_batch("nop");
}

static void idle_lanes_share_the_work(void **state)
{
    (void)state;
    td_queue_settings settings = roomy;
    settings.lanes = LANES;
    open_queue(settings);
    submit_all("0000000");
    td_job *taken[LANES][MAX_BATCH];
    const size_t shares[LANES] = {2, 2, 2, 1};
    for (size_t i = 0; i < LANES; i++)
        assert_int_equal(td_queue_take(queue, taken[i]), shares[i]);

    /* The first lane to come free leaves some for the three that are still busy. */
    submit_all("0000000");
    td_queue_finish(queue, taken[0], shares[0]);
    expect_batch("hij");
    for (size_t i = 1; i < LANES; i++)
        td_queue_finish(queue, taken[i], shares[i]);
}

static void a_delay_holds_only_batches_that_could_grow(void **state)
{
    (void)state;
    open_queue((td_queue_settings){MODELS, LANES, 5, 100, 3, an_hour_us});
    submit_all("0111");
    expect_batch("bcd");
    submit_all("1022");
    expect_batch("af"); /* the queue is full */
    td_queue_hurry(queue);
    expect_batch("e");
}

static void a_delay_ends(void **state)
{
    (void)state;
    td_queue_settings settings = roomy;
    settings.batch_delay_us = 3000;
    open_queue(settings);
    submit_all("0");
    expect_batch("a");
    assert_true(jobs[0].started_us - jobs[0].queued_us >= settings.batch_delay_us);
}

static void the_queue_is_bounded_in_events_and_bytes(void **state)
{
    (void)state;
    open_queue((td_queue_settings){MODELS, 1, 2, 100, MAX_BATCH});
    assert_int_equal(submit(0, 60, TD_NEVER), TD_OK);
    submit(1, 41, TD_NEVER);
    assert_failed_with(&jobs[1].event.error, TD_UNAVAILABLE, "max_queue_mib");
    assert_int_equal(submit(0, 40, TD_NEVER), TD_OK);
    submit(0, 0, TD_NEVER);
    assert_failed_with(&jobs[3].event.error, TD_UNAVAILABLE, "max_queue_events");
    expect_batch("ac");
    assert_int_equal(submit(0, 1000, TD_NEVER), TD_OK);
}

static void deadlines_pass_with_no_lane_free(void **state)
{
    (void)state;
    open_queue(roomy);
    assert_int_equal(submit(0, 1, td_now_us() + an_hour_us), TD_OK);
    assert_int_equal(submit(0, 1, td_now_us()), TD_DEADLINE_EXCEEDED);
    if (submit(0, 1, td_now_us() + 20000) == TD_OK)
        sem_wait(&done);
    assert_failed_with(&jobs[2].event.error, TD_DEADLINE_EXCEEDED, "deadline");
    expect_batch("a");
}

static void closing_refuses_what_is_left(void **state)
{
    (void)state;
    open_queue(roomy);
    submit_all("01");
    td_queue_close(queue);
    assert_int_equal(times_done[1], 1);
    assert_failed_with(&jobs[1].event.error, TD_UNAVAILABLE, "shutting down");
    assert_int_equal(submit(0, 1, TD_NEVER), TD_UNAVAILABLE);
    assert_int_equal(td_queue_take(queue, batch), 0);
}

static void *run_lane(void *unused)
{
    td_job *own[MAX_BATCH];
    for (size_t count = td_queue_take(queue, own); count > 0; count = td_queue_take(queue, own))
        td_queue_finish(queue, own, count);
    return unused;
}

static void racing_lanes_and_deadlines_lose_nothing(void **state)
{
    (void)state;
    open_queue((td_queue_settings){MODELS, LANES, JOBS, SIZE_MAX / 2, MAX_BATCH, 100});
    pthread_t lanes[LANES];
    for (size_t i = 0; i < LANES; i++)
        assert_int_equal(pthread_create(&lanes[i], NULL, run_lane, NULL), 0);
    size_t queued = 0;
    for (uint32_t i = 0, seed = 1; i < JOBS; i++) {
        const int64_t deadline_us = i % 2 ? TD_NEVER : td_now_us() + next_bits(&seed) % 200;
        queued += submit(next_bits(&seed) % MODELS, 1, deadline_us) == TD_OK;
    }
    while (queued-- > 0)
        sem_wait(&done);
    td_queue_close(queue);
    for (size_t i = 0; i < LANES; i++)
        pthread_join(lanes[i], NULL);
    for (size_t i = 0; i < JOBS; i++) {
        const bool ran = jobs[i].batch_size > 0;
        assert_int_equal(jobs[i].event.error.code, ran ? TD_OK : TD_DEADLINE_EXCEEDED);
        assert_true(ran ? jobs[i].started_us < jobs[i].deadline_us : jobs[i].deadline_us != TD_NEVER);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_lane_takes_what_waits_for_the_oldest_model, close_queue),
        cmocka_unit_test_teardown(idle_lanes_share_the_work, close_queue),
        cmocka_unit_test_teardown(a_delay_holds_only_batches_that_could_grow, close_queue),
        cmocka_unit_test_teardown(a_delay_ends, close_queue),
        cmocka_unit_test_teardown(the_queue_is_bounded_in_events_and_bytes, close_queue),
        cmocka_unit_test_teardown(deadlines_pass_with_no_lane_free, close_queue),
        cmocka_unit_test_teardown(closing_refuses_what_is_left, close_queue),
        cmocka_unit_test_teardown(racing_lanes_and_deadlines_lose_nothing, close_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
