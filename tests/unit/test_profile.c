/* The profiler of `trackd-bench --profile`. Its times are only compared with those that enclose them. */
#include <string.h>

#include "tests/support/profile.h"
#include "tests/support/random_network.h"
#include "tests/unit/devices.h"

static const td_device_ops *own_ops;

static int attach(void **state)
{
    (void)state;
    own_ops = test_device()->ops;
    attach_profiler(test_device());
    return 0;
}

static int detach(void **state)
{
    (void)state;
    test_device()->ops = own_ops;
    return 0;
}

static int calls_of(const profile *found, const char *prefix)
{
    int calls = 0;
    for (int i = 0; i < found->count; i++)
        calls += strncmp(found->entries[i].name, prefix, strlen(prefix)) == 0 ? found->entries[i].calls : 0;
    return calls;
}

static void expect_times_within(const profile *found, double whole_ms)
{
    double sum = 0;
    for (int i = 0; i < found->count; i++) {
        assert_true(found->entries[i].ms > 0);
        assert_true(i == 0 || found->entries[i].ms <= found->entries[i - 1].ms);
        sum += found->entries[i].ms;
    }
    assert_true(sum <= whole_ms);
}

static void each_call_is_timed_under_its_name(void **state)
{
    (void)state;
    enum { COUNT = 5000 };
    td_lane *lane = fresh_lane();
    const td_device_ops *ops = lane->device->ops;
    int32_t *zeros, *offsets, *order;
    TD_FILLED(lane, zeros, 0, COUNT);
    TD_SCRATCH(lane, offsets, 2);
    TD_SCRATCH(lane, order, COUNT);
    ops->scan(lane, zeros, COUNT); /* before the profile */

    const double start = now_ms();
    begin_profile();
    ops->scan(lane, zeros, COUNT);
    ops->scan(lane, zeros, COUNT);
    td_launch(lane, TD_KERNEL_edge_score, &(td_score_args){0}, 0);
    ops->group(lane, zeros, COUNT, 1, offsets, order);
    td_sort_args sort = {.rows = COUNT, .order = order};
    td_sort_add_key(&sort, (td_sort_key){zeros, 2});
    ops->sort(lane, &sort);
    const profile *found = end_profile();
    expect_times_within(found, now_ms() - start);
    assert_int_equal(found->count, 2);
    assert_int_equal(calls_of(found, "scan after the upload"), 2);
    assert_int_equal(calls_of(found, "sort after edge_score"), 2);
    assert_int_equal(((int32_t *)downloaded(lane, offsets, 2 * sizeof *offsets))[1], COUNT);
}

static void a_network_gives_the_same_scores_and_its_stages(void **state)
{
    (void)state;
    served model = serve_random_network((network_shape){32, 2, "bf16"}, test_device());
    random_graph graph = make_graph(1, 50, 200);
    td_event plain = run_one(&model, graph.tensors, TD_COUNT(graph.tensors));
    const double start = now_ms();
    begin_profile();
    td_event timed = run_one(&model, graph.tensors, TD_COUNT(graph.tensors));
    const profile *found = end_profile();
    expect_times_within(found, now_ms() - start);
    assert_true(same_outputs(&plain, &timed));
    assert_int_equal(calls_of(found, "edge_score"), 1);
    assert_true(calls_of(found, "stage 32-32") >= 2);
    assert_int_equal(calls_of(found, "projecting stage") > 0, own_ops->stage_project != NULL);
    td_event_release(&plain);
    td_event_release(&timed);
    free_graph(&graph);
    unserve(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_call_is_timed_under_its_name, attach, detach),
        cmocka_unit_test_setup_teardown(a_network_gives_the_same_scores_and_its_stages, attach, detach),
    };
    return RUN_ON_DEVICES(tests);
}
