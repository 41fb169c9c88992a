/* The device table, but for kernels and stages. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "src/device/sort.h"
#include "tests/unit/devices.h"

static int32_t *random_values(td_lane *lane, int32_t count, int32_t limit)
{
    int32_t *values = lane->device->ops->host_scratch(lane, (size_t)count * sizeof *values);
    assert_non_null(values);
    unsigned short seed[3] = {(unsigned short)count, (unsigned short)limit, 1};
    for (int32_t i = 0; i < count; i++)
        values[i] = (int32_t)(nrand48(seed) % limit);
    return values;
}

static void copies_come_back_unchanged(void **state)
{
    (void)state;
    static const size_t sizes[] = {0, 1, 255, 257, 100003, 3 << 20};
    for (size_t i = 0; i < TD_COUNT(sizes); i++) {
        td_lane *lane = fresh_lane();
        const td_device_ops *ops = lane->device->ops;
        const size_t bytes = sizes[i];
        const int32_t *expected = random_values(lane, (int32_t)(bytes / 4 + 1), INT32_MAX);
        char *plain = test_malloc(bytes + 1);
        memcpy(plain, expected, bytes);
        void *device = td_send(lane, plain, bytes);
        assert_int_equal((uintptr_t)device % 256, 0);
        memset(plain, 0, bytes);
        ops->download(lane, plain, device, bytes);
        assert_int_equal(ops->wait(lane), TD_OK);
        assert_memory_equal(plain, expected, bytes);
        test_free(plain);
    }
}

static void host_scratch_may_change_once_uploaded(void **state)
{
    (void)state;
    td_lane *lane = fresh_lane();
    char *host = lane->device->ops->host_scratch(lane, 4);
    memcpy(host, "old", 4);
    const void *device = td_send(lane, host, 4);
    memcpy(host, "new", 4);
    assert_string_equal(downloaded(lane, device, 4), "old");
}

static void recycling_takes_back_only_what_is_not_held(void **state)
{
    (void)state;
    td_lane *lane = fresh_lane();
    const td_device_ops *ops = lane->device->ops;
    const void *held = td_send(lane, "old", 4);
    ops->hold(lane);
    const void *first = td_filled(lane, 'a', 4);
    ops->recycle(lane);
    assert_int_equal(lane->demand, 4);
    const void *second = td_send(lane, "new", 4);
    assert_ptr_equal(second, first);
    assert_string_equal(downloaded(lane, held, 4), "old");
    assert_string_equal(downloaded(lane, second, 4), "new");
}

static void work_runs_in_order(void **state)
{
    (void)state;
    td_lane *lane = fresh_lane();
    const td_device_ops *ops = lane->device->ops;
    char *device = td_send(lane, "abcdefg", 8), before[8], after[8];
    ops->download(lane, before, device, 8);
    ops->fill(lane, device + 1, 'x', 3);
    ops->fill(lane, device, 'y', 0);
    ops->download(lane, after, device, 8);
    assert_int_equal(ops->wait(lane), TD_OK);
    assert_string_equal(before, "abcdefg");
    assert_string_equal(after, "axxxefg");

    after[0] = 'z'; /* a finished download is not made again */
    assert_int_equal(ops->wait(lane), TD_OK);
    assert_int_equal(after[0], 'z');
}

static void reset_drops_downloads(void **state)
{
    (void)state;
    td_lane *lane = fresh_lane();
    char host[4];
    lane->device->ops->download(lane, host, td_send(lane, "old", 4), 4);
    lane = fresh_lane();
    memcpy(host, "new", 4);
    assert_string_equal(downloaded(lane, td_send(lane, "two", 4), 4), "two");
    assert_string_equal(host, "new");
}

static void kept_memory_outlasts_batches(void **state)
{
    (void)state;
    td_device *device = test_device();
    td_error error;
    void *kept = NULL, *empty = NULL;
    assert_int_equal(device->ops->keep(device, "weights", 8, &kept, &error), TD_OK);
    assert_int_equal(device->ops->keep(device, NULL, 0, &empty, &error), TD_OK);
    for (int batch = 0; batch < 2; batch++)
        assert_string_equal(downloaded(fresh_lane(), kept, 8), "weights");
    device->ops->discard(device, kept);
    device->ops->discard(device, empty);
    device->ops->discard(device, NULL);
}

static void scan_sums_what_comes_before(void **state)
{
    (void)state;
    static const int32_t counts[] = {0, 1, 31, 33, 1025, 200001};
    for (size_t i = 0; i < TD_COUNT(counts); i++) {
        td_lane *lane = fresh_lane();
        const int32_t count = counts[i], *values = random_values(lane, count + 1, 1000);
        const size_t bytes = (size_t)(count + 1) * sizeof *values;
        int32_t *device = td_send(lane, values, bytes);
        lane->device->ops->scan(lane, device, count);
        const int32_t *sums = downloaded(lane, device, bytes);
        for (int32_t at = 0, sum = 0; at < count; sum += values[at++])
            assert_int_equal(sums[at], sum);
        assert_int_equal(sums[count], values[count]);
    }
}

static void check_group(int32_t count, int32_t key_count)
{
    td_lane *lane = fresh_lane();
    const size_t bytes = (size_t)count * sizeof(int32_t);
    const int32_t *keys = random_values(lane, count, key_count), *device_keys = td_send(lane, keys, bytes);
    int32_t *offsets, *order;
    TD_SCRATCH(lane, offsets, key_count + 1);
    TD_SCRATCH(lane, order, count);
    lane->device->ops->group(lane, device_keys, count, key_count, offsets, order);
    offsets = downloaded(lane, offsets, (size_t)(key_count + 1) * sizeof *offsets);
    order = downloaded(lane, order, bytes);

    assert_int_equal(offsets[0], 0);
    assert_int_equal(offsets[key_count], count);
    for (int32_t key = 0; key < key_count; key++) {
        assert_in_range(offsets[key + 1], offsets[key], count);
        for (int32_t at = offsets[key]; at < offsets[key + 1]; at++) {
            assert_in_range(order[at], at > offsets[key] ? order[at - 1] + 1 : 0, count - 1);
            assert_int_equal(keys[order[at]], key);
        }
    }
    assert_memory_equal(downloaded(lane, device_keys, bytes), keys, bytes);
}

static void group_is_a_stable_sort(void **state)
{
    (void)state;
    static const int32_t cases[][2] = {{0, 0},      {0, 5},      {1, 1},    {100, 1},      {100, 2},
                                       {5000, 256}, {5000, 257}, {7, 9000}, {70001, 20000}};
    for (size_t i = 0; i < TD_COUNT(cases); i++)
        check_group(cases[i][0], cases[i][1]);
}

typedef struct {
    int32_t rows;
    size_t key_count;
    int32_t limits[6];
} sort_case;

/* Few distinct values, so that earlier keys matter, but with the highest bits in use. */
static uint32_t *tied_keys(td_lane *lane, int32_t rows, int32_t limit)
{
    enum { DISTINCT = 5 };
    uint32_t *keys = (uint32_t *)random_values(lane, rows, DISTINCT);
    const uint64_t largest = limit ? (uint64_t)limit - 1 : UINT32_MAX;
    for (int32_t row = 0; row < rows; row++)
        keys[row] = (uint32_t)(largest * keys[row] / (DISTINCT - 1));
    return keys;
}

static void check_sort(const sort_case *sort)
{
    td_lane *lane = fresh_lane();
    const uint32_t *columns[TD_COUNT(sort->limits)];
    td_sort_key keys[TD_COUNT(sort->limits)];
    for (size_t i = 0; i < sort->key_count; i++) {
        columns[i] = tied_keys(lane, sort->rows, sort->limits[i]);
        keys[i] = (td_sort_key){sort->limits[i] == 1 ? NULL : TD_SEND(lane, columns[i], sort->rows),
                                sort->limits[i]};
    }
    const int32_t *offsets = NULL, *order = td_sort_rows(lane, keys, sort->key_count, sort->rows, &offsets);
    order = downloaded(lane, order, (size_t)sort->rows * sizeof *order);
    const size_t last = sort->key_count - 1;
    for (int32_t at = 0; at < sort->rows; at++) {
        assert_in_range(order[at], 0, sort->rows - 1);
        if (at == 0)
            continue;
        size_t key = last;
        while (key > 0 && columns[key][order[at - 1]] == columns[key][order[at]])
            key--;
        const uint32_t before = columns[key][order[at - 1]], own = columns[key][order[at]];
        assert_true(before < own || (before == own && order[at - 1] < order[at]));
    }
    const int32_t limit = sort->limits[last];
    if (limit == 0)
        return;
    offsets = downloaded(lane, offsets, ((size_t)limit + 1) * sizeof *offsets);
    for (int32_t value = 0, at = 0; value <= limit; value++) {
        while (at < sort->rows && columns[last][order[at]] < (uint32_t)value)
            at++;
        assert_int_equal(offsets[value], at);
    }
}

static void rows_are_sorted_stably_by_several_keys(void **state)
{
    (void)state;
    static const sort_case cases[] = {
        {0, 3, {0, 0, 4}},
        {1, 1, {0}},
        {300, 1, {1}},
        {300, 2, {0, 0}},
        {3000, 3, {0, 0, 1}},
        {3000, 3, {0, 0, 2}},
        {3000, 4, {0, 0, 0, 65}},
        {300, 3, {4096, 0, 7}},
        {3000, 2, {70001, 70001}},
        {300, 3, {256, 1, 257}},
        {3000, 6, {2, 3, 2, 3, 2, 3}},
        {300, 3, {0, 65536, 65536}},
    };
    for (size_t i = 0; i < TD_COUNT(cases); i++)
        check_sort(&cases[i]);
}

static void scratch_grows_and_then_settles(void **state)
{
    (void)state;
    enum { PIECES = 12, BYTES = 700001 };
    char *pieces[PIECES], *last_time[PIECES];
    for (int batch = 0; batch < 3; batch++) {
        td_lane *lane = fresh_lane();
        if (batch > 0)
            memcpy(last_time, pieces, sizeof pieces);
        for (int i = 0; i < PIECES; i++)
            lane->device->ops->fill(lane, TD_SCRATCH(lane, pieces[i], BYTES), batch + i, BYTES);
        for (int i = 0; i < PIECES; i++) {
            assert_int_equal(*(char *)downloaded(lane, pieces[i], 1), batch + i);
            assert_int_equal(*(char *)downloaded(lane, pieces[i] + BYTES - 1, 1), batch + i);
        }
    }
    assert_memory_equal(pieces, last_time, sizeof pieces);
}

static void running_out_of_memory_sticks_until_reset(void **state)
{
    (void)state;
    td_lane *lane = fresh_lane();
    const td_device_ops *ops = lane->device->ops;
    const void *device = td_send(lane, "old", 4);
    assert_null(ops->scratch(lane, (size_t)1 << 60));

    char host[4] = "own";
    assert_null(ops->scratch(lane, 1));
    assert_null(ops->host_scratch(lane, 1));
    ops->upload(lane, NULL, host, 4);
    ops->fill(lane, NULL, 0, 4);
    ops->scan(lane, NULL, 4);
    ops->group(lane, NULL, 4, 4, NULL, NULL);
    ops->launch(lane, TD_KERNEL_edge_score, &(td_score_args){0}, 4);
    ops->download(lane, host, device, 4);
    assert_int_equal(ops->wait(lane), TD_RESOURCE_EXHAUSTED);
    assert_non_null(strstr(lane->error.message, "memory"));
    assert_string_equal(host, "own");

    lane = fresh_lane();
    const float logits[TD_PADDED(1)] = {0};
    td_score_args args = {.logits = td_send(lane, logits, sizeof logits)};
    TD_SCRATCH(lane, args.scores, 1);
    ops->launch(lane, TD_KERNEL_edge_score, &args, 0);
    ops->launch(lane, TD_KERNEL_edge_score, &args, 1);
    assert_true(*(float *)downloaded(lane, args.scores, sizeof(float)) == 0.5F);
}

/* Returns NULL if an answer was wrong: cmocka's assertions are for the main thread. */
static void *scan_many_batches(void *argument)
{
    enum { COUNT = 1000 };
    td_lane *lane = argument;
    const td_device_ops *ops = lane->device->ops;
    for (int32_t batch = 0; batch < 50; batch++) {
        int32_t values[COUNT];
        for (int i = 0; i < COUNT; i++)
            values[i] = batch;
        int32_t *device = td_send(lane, values, sizeof values);
        ops->scan(lane, device, COUNT);
        ops->download(lane, values, device, sizeof values);
        if (ops->wait(lane) != TD_OK || values[COUNT - 1] != batch * (COUNT - 1))
            return NULL;
        ops->reset(lane);
    }
    return lane;
}

static void lanes_work_side_by_side(void **state)
{
    (void)state;
    enum { LANES = 3 };
    td_lane *lanes[LANES];
    pthread_t threads[LANES];
    void *results[LANES];
    td_error error;
    for (int i = 0; i < LANES; i++) {
        assert_int_equal(td_lane_open(test_device(), &lanes[i], &error), TD_OK);
        assert_int_equal(pthread_create(&threads[i], NULL, scan_many_batches, lanes[i]), 0);
    }
    for (int i = 0; i < LANES; i++) {
        pthread_join(threads[i], &results[i]);
        td_lane_close(lanes[i]);
    }
    for (int i = 0; i < LANES; i++)
        assert_non_null(results[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_come_back_unchanged),
        cmocka_unit_test(host_scratch_may_change_once_uploaded),
        cmocka_unit_test(recycling_takes_back_only_what_is_not_held),
        cmocka_unit_test(work_runs_in_order),
        cmocka_unit_test(reset_drops_downloads),
        cmocka_unit_test(kept_memory_outlasts_batches),
        cmocka_unit_test(scan_sums_what_comes_before),
        cmocka_unit_test(group_is_a_stable_sort),
        cmocka_unit_test(rows_are_sorted_stably_by_several_keys),
        cmocka_unit_test(scratch_grows_and_then_settles),
        cmocka_unit_test(running_out_of_memory_sticks_until_reset),
        cmocka_unit_test(lanes_work_side_by_side),
    };
    return RUN_ON_DEVICES(tests);
}
