/* The counts of `trackd-bench --costs`, against what the module asks of the emulator. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/core/model.h"
#include "src/device/open.h"
#include "src/device/sort.h"
#include "tests/support/counting.h"
#include "tests/support/random_network.h"
#include "tests/unit/events.h"
#include "tests/unit/seeding.h"

enum { COUNTED, EMULATED, BATCH = 3 };

static td_devices devices[2];

static int open_devices(void **state)
{
    (void)state;
    td_error error;
    must(td_devices_open("cpu", 1, &devices[COUNTED], &error), &error);
    must(td_devices_open("cuda", 1, &devices[EMULATED], &error), &error);
    attach_counter(devices[COUNTED].devices[0], 1);
    return 0;
}

static int close_devices(void **state)
{
    (void)state;
    td_devices_close(&devices[COUNTED]);
    td_devices_close(&devices[EMULATED]);
    return 0;
}

static void run_copies(const served *model, const td_tensor *inputs, size_t input_count, size_t count)
{
    td_event events[BATCH];
    for (size_t i = 0; i < count; i++)
        events[i] = (td_event){inputs, input_count};
    run_batch(model, events, count);
    for (size_t i = 0; i < count; i++) {
        must(events[i].error.code, &events[i].error);
        td_event_release(&events[i]);
    }
}

static gpu_costs count_costs(const served *model, const td_tensor *inputs, size_t input_count, size_t count)
{
    begin_counting(model->lane->device);
    run_copies(model, inputs, input_count, count);
    return end_counting(model->lane->device);
}

/* The emulator's stand-in for CUB scans or sorts in one step. */
static void expect_same_counts(served models[2], const td_tensor *inputs, size_t input_count)
{
    const gpu_costs costs = count_costs(&models[COUNTED], inputs, input_count, BATCH);
    char path[] = "/tmp/trackd-XXXXXX", line[32];
    FILE *log = fdopen(mkstemp(path), "r");
    assert_non_null(log);
    run_copies(&models[EMULATED], inputs, input_count, BATCH); /* grows its workspace, which takes waits */
    setenv("TRACKD_EMULATOR_WAITS", path, true);
    run_copies(&models[EMULATED], inputs, input_count, BATCH);
    unsetenv("TRACKD_EMULATOR_WAITS");
    unlink(path);
    int64_t waits = 0, queued = 0;
    for (; fgets(line, sizeof line, log); waits++)
        queued += strtol(line, NULL, 10);
    fclose(log);
    assert_int_equal(costs.waits, waits);
    assert_int_equal(costs.launches + costs.copies + costs.scans + costs.sorts + costs.sort_kernels, queued);
    unserve(&models[COUNTED]);
    unserve(&models[EMULATED]);
}

static void tracks_are_counted_as_the_module_queues_them(void **state)
{
    (void)state;
    served models[] = {serve_default("pixel_tracks", "{}", devices[COUNTED].devices[0]),
                       serve_default("pixel_tracks", "{}", devices[EMULATED].devices[0])};
    hit_event event = make_tracks(&models[COUNTED], 1, 20, WHOLE_ACCEPTANCE, TD_SMEARING);
    expect_same_counts(models, event.inputs, event.input_count);
    td_labelled_event_free(&event.truth);
}

static void networks_are_counted_as_the_module_queues_them(void **state)
{
    (void)state;
    static const network_shape shapes[] = {{16, 2, "fp32"}, {32, 2, "bf16"}};
    random_graph graph = make_graph(1, 40, 100);
    for (size_t i = 0; i < TD_COUNT(shapes); i++) {
        served models[] = {serve_random_network(shapes[i], devices[COUNTED].devices[0]),
                           serve_random_network(shapes[i], devices[EMULATED].devices[0])};
        expect_same_counts(models, graph.tensors, TD_COUNT(graph.tensors));
    }
    free_graph(&graph);
}

/* Scratch is in proportion to the graph, so this is ATLAS's in 0.7 GB. */
static void a_thousandth_of_an_atlas_graph_takes_under_700_kb(void **state)
{
    (void)state;
    enum { NODES = 336, EDGES = 915, D = 128 };
    served model = serve_random_network((network_shape){D, 2, "bf16"}, devices[COUNTED].devices[0]);
    random_graph graph = make_graph(1, NODES, EDGES);
    const gpu_costs costs = count_costs(&model, graph.tensors, TD_COUNT(graph.tensors), 1);
    assert_in_range(costs.scratch_bytes, 2 * D * (NODES + EDGES), 700000);
    assert_int_equal(costs.bytes_up,
                     4 * 4 * NODES + 8 * 2 * EDGES + sizeof(td_sent_edges) + 2 * sizeof(int32_t));
    assert_int_equal(costs.bytes_down, 4 * EDGES);
    /* Square products: 2 in an encoder, 3 in an edge step and 2 in its parts, 5 in a node step, 4 in the
     * head. */
    assert_int_equal(costs.operations,
                     2 * D * (NODES * (4 + D * (2 + 2 * 2 + 5)) + EDGES * (6 + D * (2 + 2 * 3 + 4) + 1)));
    free_graph(&graph);
    unserve(&model);
}

static void a_sort_takes_a_pass_for_each_64_bits_that_vary(void **state)
{
    (void)state;
    static const struct {
        int32_t limits[3];
        int64_t sorts;
    } cases[] = {{{0, 0, 1}, 1}, {{0, 0, 2}, 2}, {{1 << 22, 0, 1024}, 1}, {{1 << 22, 0, 1025}, 2}};
    td_device *device = devices[COUNTED].devices[0];
    td_lane *lane = NULL;
    td_error error;
    must(td_lane_open(device, &lane, &error), &error);
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        const int32_t zeros[2] = {0}, *limits = cases[i].limits, *offsets = NULL;
        const td_sort_key keys[] = {{zeros, limits[0]}, {zeros, limits[1]}, {zeros, limits[2]}};
        begin_counting(device);
        td_sort_rows(lane, keys, TD_COUNT(keys), TD_COUNT(zeros), &offsets);
        const gpu_costs costs = end_counting(device);
        assert_int_equal(costs.sorts, cases[i].sorts);
        assert_int_equal(costs.launches, 0);
        device->ops->reset(lane);
    }
    td_lane_close(lane);
}

/* The caller releases it. It is what the model's start-up check uses. */
static td_event sample_of(const served *model)
{
    td_event sample = {0};
    must(model->model->kind->sample(model->model, &sample), &sample.error);
    return sample;
}

/* Only the fused kernel keeps a network within these: through cuBLAS, each layer takes two launches. */
static void default_models_keep_within_their_sorts_and_launches(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        int64_t sorts, launches;
    } limits[] = {
        {"edge_scores", 4, 28},  {"gnn_tracks", 10, 100},    {"gnn_tracks_pruned", 10, 100},
        {"pixel_tracks", 7, 50}, {"ftf_tracks_itk", 13, 50},
    };
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/deploy/models", source_folder());
    for (size_t i = 0; i < TD_COUNT(limits); i++) {
        served model = serve_folder(folder, limits[i].name, devices[COUNTED].devices[0]);
        td_event sample = sample_of(&model);
        for (size_t count = 1; count <= BATCH; count += BATCH - 1) {
            const gpu_costs costs = count_costs(&model, sample.outputs, sample.output_count, count);
            assert_in_range(costs.sorts, 1, limits[i].sorts);
            assert_in_range(costs.launches, 1, limits[i].launches);
        }
        td_event_release(&sample);
        unserve(&model);
    }
}

static void an_itk_event_is_seeded_in_300_mb(void **state)
{
    (void)state;
    served model = serve_default("seeds_itk", "{}", devices[COUNTED].devices[0]);
    td_labelled_event event;
    td_error error;
    must(td_simulate_event(seeder_of(&model)->detector, &(td_simulation){1, .effects = TD_ALL_EFFECTS}, 200,
                           &event, &error),
         &error);
    td_tensor inputs[TD_HIT_TENSORS];
    td_hit_tensors(&event.hits, inputs);
    assert_in_range(count_costs(&model, inputs, TD_HIT_TENSORS, 1).scratch_bytes, 1, 300000000);
    td_labelled_event_free(&event);
    unserve(&model);
}

static void only_the_outputs_that_are_wanted_come_down(void **state)
{
    (void)state;
    enum { TALLY_BYTES = 512 }; /* the counts that the host waits for */
    /* A finder that seeks the beam fetches what shows it, too. The last is no finder. */
    static const char *const names[] = {"seeds", "gnn_tracks", "pixel_tracks_cms", "pixel_hits_cms"};
    td_device *device = devices[COUNTED].devices[0];
    for (size_t i = 0; i < TD_COUNT(names); i++) {
        served model =
            serve_default(names[i], i + 1 < TD_COUNT(names) ? "{\"find_beam\": false}" : "{}", device);
        td_event sample = sample_of(&model), whole = run_one(&model, sample.outputs, sample.output_count);
        for (size_t output = 0; output < whole.output_count; output++) {
            const td_tensor *expected = &whole.outputs[output];
            if (strncmp(expected->name, "vertex_", strlen("vertex_")) == 0) /* these share one record */
                continue;
            td_event event = {sample.outputs, sample.output_count, &expected->name, 1};
            begin_counting(device);
            run_batch(&model, &event, 1);
            const size_t bytes = td_tensor_bytes(expected);
            assert_in_range(end_counting(device).bytes_down, bytes, bytes + TALLY_BYTES);
            assert_int_equal(event.output_count, whole.output_count);
            assert_memory_equal(event.outputs[output].data, expected->data, bytes);
            td_event_release(&event);
        }
        td_event_release(&whole);
        td_event_release(&sample);
        unserve(&model);
    }
}

int main(void)
{
    setenv("TRACKD_CUDA_MODULE", TD_BUILT_MODULES "/cuda_emulator.so", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tracks_are_counted_as_the_module_queues_them),
        cmocka_unit_test(networks_are_counted_as_the_module_queues_them),
        cmocka_unit_test(a_thousandth_of_an_atlas_graph_takes_under_700_kb),
        cmocka_unit_test(a_sort_takes_a_pass_for_each_64_bits_that_vary),
        cmocka_unit_test(default_models_keep_within_their_sorts_and_launches),
        cmocka_unit_test(an_itk_event_is_seeded_in_300_mb),
        cmocka_unit_test(only_the_outputs_that_are_wanted_come_down),
    };
    return cmocka_run_group_tests(tests, open_devices, close_devices);
}
