/* Whole networks on every device. tests/e2e compares them with acorn's scores. */
#include <stdio.h>
#include <string.h>

#include "src/device/cpu.h"
#include "tests/support/random_network.h"
#include "tests/unit/devices.h"

static const network_shape shapes[] = {
    {32, 2, "fp32", .concat = true},
    {20, 2, "fp32", .event_norm = true, .undirected = true},
    {32, 2, "bf16", .concat = true},
    {48, 1, "fp16", .event_norm = true},
};
/* On sm_90, the first keeps all its weights in shared memory, and the second's node stage has too many. */
static const network_shape widest_shapes[] = {{128, 2, "bf16"}, {128, 2, "fp16", .concat = true}};

static void batch_mates_do_not_change_a_bit(void **state)
{
    (void)state;
    static const int64_t sizes[][2] = {{70, 301}, {0, 0}, {9, 0}, {1, 1}, {131, 140}, {3, 50}};
    enum { EVENTS = TD_COUNT(sizes) };
    for (size_t s = 0; s < TD_COUNT(shapes); s++) {
        served model = serve_random_network(shapes[s], test_device());
        random_graph graphs[EVENTS];
        td_event together[EVENTS];
        for (size_t i = 0; i < EVENTS; i++) {
            graphs[i] = make_graph(i, sizes[i][0], sizes[i][1]);
            together[i] = (td_event){graphs[i].tensors, 2};
        }
        run_batch(&model, together, EVENTS);
        for (size_t i = 0; i < EVENTS; i++) {
            td_event alone = run_one(&model, graphs[i].tensors, 2);
            assert_int_equal(alone.outputs[0].shape[0], sizes[i][1]);
            assert_true(same_outputs(&alone, &together[i]));
            td_event_release(&alone);
            td_event_release(&together[i]);
            free_graph(&graphs[i]);
        }
        unserve(&model);
    }
}

static void narrow_and_wide_indices_share_a_batch(void **state)
{
    (void)state;
    enum { NODES = 11, EDGES = 23 };
    random_graph graph = make_graph(5, NODES, EDGES);
    int32_t indices[2 * EDGES];
    for (int i = 0; i < 2 * EDGES; i++)
        indices[i] = (int32_t)td_tensor_integer(&graph.tensors[1], i);
    const td_tensor narrow[] = {graph.tensors[0], {"edge_index", TD_INT32, 2, {2, EDGES}, indices}};
    for (size_t s = 0; s < 2; s++) { /* directed, and not */
        served model = serve_random_network(shapes[s], test_device());
        td_event alone = run_one(&model, graph.tensors, 2);
        td_event events[] = {{narrow, 2}, {graph.tensors, 2}, {narrow, 2}};
        run_batch(&model, events, TD_COUNT(events));
        for (size_t i = 0; i < TD_COUNT(events); i++) {
            assert_true(same_outputs(&events[i], &alone));
            td_event_release(&events[i]);
        }
        td_event_release(&alone);
        unserve(&model);
    }
    free_graph(&graph);
}

/* With the device's own instruction set, if it has one, and then more threads must not change a bit. */
static void expect_cpu_scores(const network_shape *tried, size_t count, random_graph graph)
{
    const td_device *device = test_device();
    char instruction_set[32] = "baseline";
    if (device->is_cpu)
        sscanf(device->description, "%31[^,]", instruction_set);
    td_device *cpu = NULL;
    td_error error;
    must(td_cpu_open(instruction_set, 3, &cpu, &error), &error);
    for (size_t s = 0; s < count; s++) {
        served model = serve_random_network(tried[s], test_device()),
               reference = serve_random_network(tried[s], cpu);
        td_event actual = run_one(&model, graph.tensors, 2), expected = run_one(&reference, graph.tensors, 2);
        assert_true(device->is_cpu ? same_outputs(&actual, &expected)
                                   : td_answers_agree(model.model, &actual, &expected));

        float *scores =
            (float *)actual.outputs[0].data; /* the comparison must notice scores in the wrong order */
        memmove(scores, scores + 1, td_tensor_bytes(&actual.outputs[0]) - sizeof *scores);
        assert_false(td_answers_agree(model.model, &actual, &expected));
        td_event_release(&actual);
        td_event_release(&expected);
        unserve(&model);
        unserve(&reference);
    }
    free_graph(&graph);
    cpu->ops->close(cpu);
}

static void scores_agree_with_three_cpu_threads(void **state)
{
    (void)state;
    expect_cpu_scores(shapes, TD_COUNT(shapes),
                      device_is_emulated() ? make_graph(7, 200, 500) : make_graph(7, 2500, 20000));
    expect_cpu_scores(widest_shapes, TD_COUNT(widest_shapes), make_graph(8, 70, 210));
}

static void making_node_parts_with_their_node_stage_does_not_change_a_bit(void **state)
{
    (void)state;
    if (!test_device()->ops->stage_can_project)
        return; /* the CPU always makes them apart */
    static const network_shape fused[] = {
        {32, 2, "bf16"}, {20, 2, "fp16"}, {48, 2, "bf16"}, {128, 2, "bf16"}};
    td_device *device = test_device();
    const td_device_ops *ops = device->ops;
    td_device_ops apart = *ops;
    apart.stage_can_project = NULL;
    random_graph graph = make_graph(3, 41, 70);
    for (size_t s = 0; s < TD_COUNT(fused); s++) {
        served model = serve_random_network(fused[s], device);
        device->ops = &apart;
        served reference = serve_random_network(fused[s], device);
        device->ops = ops;
        td_event actual = run_one(&model, graph.tensors, 2), expected = run_one(&reference, graph.tensors, 2);
        assert_true(same_outputs(&actual, &expected));
        td_event_release(&actual);
        td_event_release(&expected);
        unserve(&model);
        unserve(&reference);
    }
    free_graph(&graph);
}

static void expect_overflow(const char *precision, float feature)
{
    served model = serve_random_network((network_shape){32, 1, precision}, test_device());
    random_graph good = make_graph(1, 20, 40), huge = make_graph(1, 20, 40);
    ((float *)huge.tensors[0].data)[2] = feature;
    td_event events[] = {{huge.tensors, 2}, {good.tensors, 2}}, alone = run_one(&model, good.tensors, 2);
    run_batch(&model, events, 2);
    assert_int_equal(events[0].error.code, TD_INVALID_ARGUMENT);
    assert_non_null(strstr(events[0].error.message, "overflowed"));
    assert_int_equal(events[0].output_count, 0);
    assert_true(same_outputs(&events[1], &alone));
    td_event_release(&events[1]);
    td_event_release(&alone);
    free_graph(&good);
    free_graph(&huge);
    unserve(&model);
}

static void an_overflow_is_refused_alone(void **state)
{
    (void)state;
    expect_overflow("fp16", 1e12F); /* in an operand */
    expect_overflow("fp32", 1e30F); /* only in LayerNorm's sum of squares */
    expect_overflow("bf16", 1e30F);
}

static void a_hub_is_refused_alone(void **state)
{
    (void)state;
    served model = serve_random_network(shapes[1], test_device());
    random_graph good = make_graph(1, 20, 40), hub = make_graph(1, 20, TD_MAX_DEGREE + 1);
    memset((void *)hub.tensors[1].data, 0, td_tensor_bytes(&hub.tensors[1]) / 2);
    td_event events[] = {{good.tensors, 2}, {hub.tensors, 2}, {good.tensors, 2}};
    td_event alone = run_one(&model, good.tensors, 2);
    run_batch(&model, events, TD_COUNT(events));
    assert_failed_with(&events[1].error, TD_RESOURCE_EXHAUSTED, "more than 131072 edges");
    assert_true(same_outputs(&events[0], &alone) && same_outputs(&events[2], &alone));
    for (size_t i = 0; i < TD_COUNT(events); i++)
        td_event_release(&events[i]);
    td_event_release(&alone);
    free_graph(&good);
    free_graph(&hub);
    unserve(&model);
}

static void running_out_of_memory_anywhere_is_a_refusal(void **state)
{
    (void)state;
    served model = serve_random_network(shapes[1], test_device());
    random_graph graph = make_graph(1, 10, 20);
    assert_true(fail_each_allocation(&model, graph.tensors, 2) > 20);
    free_graph(&graph);
    unserve(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batch_mates_do_not_change_a_bit),
        cmocka_unit_test(narrow_and_wide_indices_share_a_batch),
        cmocka_unit_test(scores_agree_with_three_cpu_threads),
        cmocka_unit_test(making_node_parts_with_their_node_stage_does_not_change_a_bit),
        cmocka_unit_test(an_overflow_is_refused_alone),
        cmocka_unit_test(a_hub_is_refused_alone),
        cmocka_unit_test(running_out_of_memory_anywhere_is_a_refusal),
    };
    return RUN_ON_DEVICES(tests);
}
