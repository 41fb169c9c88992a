/* The queue's threads. test_schedule.c has its policy. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "server/schedule/queue.h"
#include "tests/unit/testing.h"

enum { JOBS = 2000, MAX_BATCH = 8, MODELS = 3, GPUS = 3, LANES_EACH = 2, LANES = GPUS * LANES_EACH };

static const int64_t an_hour_us = 3600LL * TD_US_PER_S;
static const td_schedule_settings roomy = {JOBS, 1000, MAX_BATCH, 0, an_hour_us, an_hour_us};

static td_device gpus[GPUS];
static td_waitlist waitlists[MODELS];
static td_queue *queue;
static td_job jobs[JOBS];
static size_t submitted;
static atomic_int times_queued[JOBS], times_done[JOBS], losses;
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

static void count_loss(const td_device *device, const td_error *fault, size_t devices_left)
{
    (void)device, (void)fault, (void)devices_left;
    losses++;
}

static void open_queue(td_schedule_settings settings, size_t gpu_count, int lanes)
{
    td_devices devices = {.count = gpu_count};
    for (size_t i = 0; i < gpu_count; i++) {
        gpus[i] = (td_device){.name = "gpu", .lanes = lanes, .batch_rows = JOBS};
        devices.devices[i] = &gpus[i];
    }
    for (size_t i = 0; i < MODELS; i++)
        td_waitlist_init(&waitlists[i], "model", i);
    td_error error;
    submitted = 0;
    losses = 0;
    sem_init(&done, 0, 0);
    assert_int_equal(td_queue_create(&settings, &devices, count_loss, &queue, &error), TD_OK);
}

/* However a test ends, every job that was queued has been answered once, and no other has. */
static int close_queue(void **state)
{
    (void)state;
    td_queue_close(queue, 0);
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
    *job = (td_job){.waitlist = &waitlists[model], bytes, deadline_us, .on_queued = count_queued, count_done};
    return td_queue_submit(queue, job, NULL);
}

static void bodies_are_paid_for_before_they_arrive(void **state)
{
    (void)state;
    open_queue(roomy, 1, 1);
    assert_true(td_queue_reserve(queue, 0, 900));
    assert_true(td_queue_reserve(queue, 900, 900)); /* it is alone */
    assert_false(td_queue_reserve(queue, 0, 1));
    td_queue_release(queue, 1000);
    assert_true(td_queue_reserve(queue, 0, 200));
    assert_false(td_queue_reserve(queue, 200, 1));

    assert_int_equal(submit(0, 800, TD_NEVER), TD_OK);
    assert_false(td_queue_reserve(queue, 0, 101));
    assert_true(td_queue_reserve(queue, 0, 100));
}

static void a_delay_ends(void **state)
{
    (void)state;
    td_schedule_settings settings = roomy;
    settings.batch_delay_us = 3000;
    open_queue(settings, 1, 1);
    submit(0, 1, TD_NEVER);
    td_batch_copy copy;
    assert_true(td_queue_take(queue, 0, TD_NEVER, &copy));
    assert_int_equal(copy.count, 1);
    assert_true(jobs[0].started_us - jobs[0].queued_us >= settings.batch_delay_us);
}

static td_inline_run submit_or_run_inline(size_t bytes)
{
    td_job *job = &jobs[submitted++];
    *job = (td_job){.waitlist = &waitlists[0], bytes, TD_NEVER, .on_queued = count_queued, count_done};
    waitlists[0].paces[0] = (td_pace){.us = 5, .rows = 1, .batches = 2};
    td_inline_run inline_run = {0};
    assert_int_equal(td_queue_submit(queue, job, &inline_run), TD_OK);
    return inline_run;
}

static void a_tiny_event_on_an_idle_cpu_lane_is_left_to_its_submitter(void **state)
{
    (void)state;
    td_schedule_settings settings = roomy;
    settings.max_bytes = 1 << 20;
    open_queue(settings, 1, 1);
    td_batch_copy copy;
    enum { ON_A_GPU, NOT_LINEAR, LARGE };
    for (int obstacle = ON_A_GPU; obstacle <= LARGE; obstacle++) {
        gpus[0].is_cpu = obstacle != ON_A_GPU;
        waitlists[0].linear_cost = obstacle != NOT_LINEAR;
        assert_int_equal(submit_or_run_inline(obstacle == LARGE ? 100000 : 1).copy.count, 0);
        assert_true(td_queue_take(queue, 0, TD_NEVER, &copy));
        td_queue_finish(queue, 0, &copy, &(td_run_report){0});
    }

    const td_inline_run inline_run = submit_or_run_inline(1);
    assert_int_equal(inline_run.copy.count, 1);
    assert_true(td_queue_take(queue, 0, 0, &copy) && copy.count == 0);
    assert_int_equal(submit_or_run_inline(1).copy.count, 0);
    assert_true(td_queue_finish_inline(queue, &inline_run, &jobs[3], &(td_run_report){0}));
    assert_true(jobs[3].batch_size == 1 && times_queued[3] == 0);
    assert_true(td_queue_take(queue, 0, TD_NEVER, &copy) && copy.count == 1);
}

static void *close_at_once(void *argument)
{
    td_queue_close(queue, 0);
    return argument;
}

static void closing_sleeps_until_an_inline_run_ends(void **state)
{
    (void)state;
    open_queue(roomy, 1, 1);
    gpus[0].is_cpu = waitlists[0].linear_cost = true;
    const td_inline_run inline_run = submit_or_run_inline(1);
    pthread_t closer;
    const clock_t before = clock();
    assert_int_equal(pthread_create(&closer, NULL, close_at_once, NULL), 0);
    nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
    const clock_t used = clock() - before;
    assert_true(td_queue_finish_inline(queue, &inline_run, &jobs[0], &(td_run_report){0}));
    pthread_join(closer, NULL);
    assert_in_range(used, 0, CLOCKS_PER_SEC / 50);
}

static void deadlines_pass_with_no_lane_free(void **state)
{
    (void)state;
    open_queue(roomy, 1, 1);
    assert_int_equal(submit(0, 1, td_now_us() + an_hour_us), TD_OK);
    assert_int_equal(submit(0, 1, td_now_us()), TD_DEADLINE_EXCEEDED);
    if (submit(0, 1, td_now_us() + 20000) == TD_OK)
        sem_wait(&done);
    assert_failed_with(&jobs[2].event.error, TD_DEADLINE_EXCEEDED, "deadline");
    assert_int_equal(times_done[0], 0);
}

static void closing_refuses_what_is_left(void **state)
{
    (void)state;
    open_queue(roomy, 1, 1);
    submit(0, 1, TD_NEVER);
    submit(1, 1, TD_NEVER);
    td_batch_copy copy;
    assert_true(td_queue_take(queue, 0, TD_NEVER, &copy));
    td_queue_close(queue, td_now_us() + 1000);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(times_done[i], 1);
        assert_failed_with(&jobs[i].event.error, TD_UNAVAILABLE, "shutting down");
        assert_int_equal(jobs[i].inputs_in_use, i == 0);
    }
    assert_false(td_queue_ready(queue));
    assert_int_equal(submit(0, 1, TD_NEVER), TD_UNAVAILABLE);

    td_queue_finish(queue, 0, &copy, &(td_run_report){0}); /* too late to count */
    assert_int_equal(jobs[0].event.error.code, TD_UNAVAILABLE);
    assert_false(td_queue_take(queue, 0, TD_NEVER, &copy));
}

/* The first GPU fails in its twentieth batch. */
static void *run_lane(void *argument)
{
    static atomic_int batches_on_first;
    const size_t lane = *(const size_t *)argument;
    for (td_batch_copy copy; td_queue_take(queue, lane, TD_NEVER, &copy);) {
        td_run_report report = {0};
        td_queue_probe_passed(queue, lane);
        if (lane < LANES_EACH && ++batches_on_first >= 20)
            td_error_set(&report.fault, TD_INTERNAL, "it failed");
        for (size_t i = 0; i < copy.count; i++)
            copy.events[i]->error = report.fault;
        td_queue_finish(queue, lane, &copy, &report);
    }
    return NULL;
}

static void racing_lanes_deadlines_cancellations_and_faults_lose_nothing(void **state)
{
    (void)state;
    open_queue(roomy, GPUS, LANES_EACH);
    pthread_t threads[LANES];
    size_t lanes[LANES], queued = 0;
    for (size_t i = 0; i < LANES; i++) {
        lanes[i] = i;
        assert_int_equal(pthread_create(&threads[i], NULL, run_lane, &lanes[i]), 0);
    }
    for (uint32_t i = 0, seed = 1; i < JOBS; i++) {
        const int64_t deadline_us = i % 3 == 0 ? td_now_us() + next_bits(&seed) % 200 : TD_NEVER;
        queued += submit(next_bits(&seed) % MODELS, 0, deadline_us) == TD_OK;
        if (i % 3 == 1)
            td_queue_cancel(queue, &jobs[i]);
    }
    while (queued-- > 0)
        sem_wait(&done);
    td_queue_close(queue, TD_NEVER);
    for (size_t i = 0; i < LANES; i++)
        pthread_join(threads[i], NULL);
    assert_in_range(losses, 0, 1);
    for (size_t i = 0; i < JOBS; i++) {
        static const td_code excuses[] = {TD_DEADLINE_EXCEEDED, TD_CANCELLED, TD_OK};
        if (jobs[i].event.error.code == TD_OK)
            assert_true(jobs[i].batch_size > 0 && jobs[i].started_us < jobs[i].deadline_us);
        else
            assert_int_equal(jobs[i].event.error.code, excuses[i % 3]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(bodies_are_paid_for_before_they_arrive, close_queue),
        cmocka_unit_test_teardown(a_delay_ends, close_queue),
        cmocka_unit_test_teardown(a_tiny_event_on_an_idle_cpu_lane_is_left_to_its_submitter, close_queue),
        cmocka_unit_test_teardown(closing_sleeps_until_an_inline_run_ends, close_queue),
        cmocka_unit_test_teardown(deadlines_pass_with_no_lane_free, close_queue),
        cmocka_unit_test_teardown(closing_refuses_what_is_left, close_queue),
        cmocka_unit_test_teardown(racing_lanes_deadlines_cancellations_and_faults_lose_nothing, close_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
