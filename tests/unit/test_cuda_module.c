/* The module on machines that only the emulator can provide at will. */
#include <stdlib.h>
#include <string.h>

#include "common/slab.h"
#include "src/device/open.h"
#include "tests/unit/devices.h"

enum { MIB = 1 << 20, WIDTH = 32, ROWS = 300 };

static td_devices gpus;
static td_lane *lanes[2];

static void open_lanes(const char *choice)
{
    td_error error;
    assert_int_equal(td_devices_open(choice, 0, &gpus, &error), TD_OK);
    for (size_t i = 0; i < TD_COUNT(lanes); i++)
        assert_int_equal(td_lane_open(gpus.devices[i % gpus.count], &lanes[i], &error), TD_OK);
}

static int close_everything(void **state)
{
    (void)state;
    for (size_t i = 0; i < TD_COUNT(lanes); i++) {
        td_lane_close(lanes[i]);
        lanes[i] = NULL;
    }
    td_devices_close(&gpus);
    return unsetenv("TRACKD_EMULATOR_GPUS") | unsetenv("TRACKD_EMULATOR_SM") |
           unsetenv("TRACKD_EMULATOR_MEMORY");
}

/* It adds one to its input. */
static void *load_stage_of(td_device *device, td_precision precision, td_term term)
{
    float weight[WIDTH][WIDTH] = {0}, bias[WIDTH];
    for (int i = 0; i < WIDTH; i++)
        weight[i][i] = bias[i] = 1;
    const td_stage stage = {precision, 1, {term}, 1, {{WIDTH, WIDTH, weight[0], bias}}};
    void *loaded = NULL;
    td_error error;
    assert_int_equal(device->ops->stage_load(device, &stage, &loaded, &error), TD_OK);
    return loaded;
}

static void *load_stage(td_device *device, td_precision precision)
{
    return load_stage_of(device, precision, (td_term){.width = WIDTH});
}

static float *queue_stage(td_lane *lane, const void *stage)
{
    static const float zeros[ROWS][WIDTH];
    float *values = td_send(lane, zeros, sizeof zeros);
    lane->device->ops->stage_run(lane, stage,
                                 &(td_stage_args){.rows = ROWS, .inputs = {values}, .output = values});
    return values;
}

static void expect_ones(td_lane *lane, const float *values)
{
    values = downloaded(lane, values, sizeof(float[ROWS][WIDTH]));
    for (int i = 0; i < ROWS * WIDTH; i++)
        assert_true(values[i] == 1);
}

static void one_thread_can_use_two_gpus(void **state)
{
    (void)state;
    setenv("TRACKD_EMULATOR_GPUS", "3", true);
    open_lanes("cuda:0,2");
    assert_string_equal(lanes[1]->device->name, "cuda:2");
    void *stages[2];
    const float *results[2];
    for (int i = 0; i < 2; i++)
        stages[i] = load_stage(lanes[i]->device, TD_PRECISION_FP32);
    for (int i = 0; i < 2; i++)
        results[i] = queue_stage(lanes[i], stages[i]);
    for (int i = 0; i < 2; i++)
        expect_ones(lanes[i], results[i]);
    for (int i = 0; i < 2; i++)
        lanes[i]->device->ops->stage_free(lanes[i]->device, stages[i]);
}

static void bf16_runs_on_a_card_without_it(void **state)
{
    (void)state;
    setenv("TRACKD_EMULATOR_SM", "75", true);
    open_lanes("cuda");
    void *stage = load_stage(gpus.devices[0], TD_PRECISION_BF16);
    expect_ones(lanes[0], queue_stage(lanes[0], stage));
    gpus.devices[0]->ops->stage_free(gpus.devices[0], stage);
}

static void auto_passes_over_missing_and_old_cards(void **state)
{
    static const char *const cases[][3] = {{"TRACKD_EMULATOR_GPUS", "0", "no GPU"},
                                           {"TRACKD_EMULATOR_SM", "70", "sm_70"}};
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        setenv(cases[i][0], cases[i][1], true);
        open_lanes("auto");
        assert_true(gpus.devices[0]->is_cpu);
        assert_non_null(strstr(gpus.why_no_gpu.message, cases[i][2]));
        close_everything(state);
    }
}

/* With no memory left to give, any allocation would fail. Only the cuBLAS path needs a workspace, so this
 * also shows that half precision takes the fused one. */
static void a_steady_load_allocates_nothing(void **state)
{
    (void)state;
    open_lanes("cuda");
    td_device *gpu = gpus.devices[0];
    void *stages[] = {load_stage(gpu, TD_PRECISION_FP32), load_stage(gpu, TD_PRECISION_BF16),
                      load_stage(gpu, TD_PRECISION_FP16)};
    for (int batch = 0; batch < 4; batch++) {
        if (batch == 2)
            setenv("TRACKD_EMULATOR_MEMORY", "0", true);
        for (int i = 0; i < 60; i++)
            expect_ones(lanes[0], queue_stage(lanes[0], stages[0]));
        expect_ones(lanes[1], queue_stage(lanes[1], stages[1]));
        expect_ones(lanes[1], queue_stage(lanes[1], stages[2]));
        gpu->ops->reset(lanes[0]);
        gpu->ops->reset(lanes[1]);
    }
    queue_stage(lanes[1], stages[0]);
    assert_int_equal(gpu->ops->wait(lanes[1]), TD_RESOURCE_EXHAUSTED);
    for (size_t i = 0; i < TD_COUNT(stages); i++)
        gpu->ops->stage_free(gpu, stages[i]);
}

static void a_lane_that_ran_out_gives_its_memory_back(void **state)
{
    (void)state;
    setenv("TRACKD_EMULATOR_MEMORY", "80", true); /* of which cuBLAS has 64 */
    open_lanes("cuda");
    const td_device_ops *ops = gpus.devices[0]->ops;
    assert_non_null(ops->scratch(lanes[0], 10 * MIB));
    assert_null(ops->scratch(lanes[0], 10 * MIB));
    ops->reset(lanes[0]);
    assert_non_null(ops->scratch(lanes[1], 10 * MIB));

    td_lane *third = NULL;
    td_error error;
    assert_int_equal(td_lane_open(gpus.devices[0], &third, &error), TD_RESOURCE_EXHAUSTED);
    assert_string_equal(error.message, "cuda:0: cannot start cuBLAS: out of memory");
}

/* An arena likes room to spare, and one block as large as the last batch. */
static void what_fits_is_not_refused_after_a_larger_batch(void **state)
{
    (void)state;
    setenv("TRACKD_EMULATOR_MEMORY", "100", true); /* of which cuBLAS has 64 */
    open_lanes("cuda");
    const td_device_ops *ops = gpus.devices[0]->ops;
    assert_non_null(ops->scratch(lanes[0], 32 * MIB - 1024));
    assert_non_null(ops->scratch(lanes[0], MIB));
    ops->reset(lanes[0]);
    assert_non_null(ops->scratch(lanes[1], 10 * MIB));

    void *stage = load_stage(gpus.devices[0], TD_PRECISION_FP16);
    expect_ones(lanes[0], queue_stage(lanes[0], stage));
    ops->stage_free(gpus.devices[0], stage);
}

static void other_failures_are_internal_and_stick(void **state)
{
    (void)state;
    open_lanes("cuda");
    const td_device_ops *ops = gpus.devices[0]->ops;
    char host[4];
    ops->fill(lanes[0], host, 0, sizeof host);
    assert_null(ops->scratch(lanes[0], 1));
    assert_int_equal(ops->wait(lanes[0]), TD_INTERNAL);
    assert_string_equal(lanes[0]->error.message, "cuda:0: cannot fill memory: invalid argument");
    assert_string_equal(downloaded(lanes[1], td_send(lanes[1], "fine", 5), 5), "fine");
}

static void a_term_that_keeps_its_remainder_has_twice_the_bits(void **state)
{
    (void)state;
    open_lanes("cuda");
    td_device *gpu = gpus.devices[0];
    float row[WIDTH];
    for (int i = 0; i < WIDTH; i++)
        row[i] = 2 + (float)i * 0x1p-16F; /* which either precision rounds to 2 */
    for (td_precision precision = TD_PRECISION_BF16; precision <= TD_PRECISION_FP16; precision++)
        for (int keeps = 0; keeps <= 1; keeps++) {
            void *stage = load_stage_of(gpu, precision, (td_term){.width = WIDTH, .keeps_remainder = keeps});
            float *values = td_send(lanes[0], row, sizeof row);
            gpu->ops->stage_run(lanes[0], stage,
                                &(td_stage_args){.rows = 1, .inputs = {values}, .output = values});
            values = downloaded(lanes[0], values, sizeof row);
            for (int i = 0; i < WIDTH; i++)
                assert_true(values[i] == (keeps ? row[i] + 1 : 3));
            gpu->ops->stage_free(gpu, stage);
        }
}

/* The emulator copies when it is waited for, so it sends a late change only if the lane took no copy. */
static void every_gpu_reads_pinned_memory_in_place(void **state)
{
    (void)state;
    setenv("TRACKD_EMULATOR_GPUS", "2", true);
    open_lanes("cuda");
    td_slab *slab = td_slab_create(MIB);
    td_device *first = gpus.devices[0];
    td_error error;
    assert_int_equal(first->ops->pin(first, slab->base, slab->bytes, &error), TD_OK);
    for (size_t i = 0; i < TD_COUNT(lanes); i++) {
        lanes[i]->device->pinned = slab->base;
        lanes[i]->device->pinned_bytes = slab->bytes;
        char pageable[] = "old",
             *pinned = memcpy(slab->base + MIB - sizeof pageable, pageable, sizeof pageable);
        const void *copied = TD_SEND(lanes[i], pageable, sizeof pageable);
        const void *in_place = TD_SEND(lanes[i], pinned, sizeof pageable);
        pageable[0] = pinned[0] = 'O';
        assert_string_equal(downloaded(lanes[i], copied, sizeof pageable), "old");
        assert_string_equal(downloaded(lanes[i], in_place, sizeof pageable), "Old");
    }
    first->ops->unpin(first, slab->base);
    td_slab_destroy(slab);
}

static void one_device_can_be_opened_without_the_rest(void **state)
{
    (void)state;
    const char *const cases[][3] = {{"3", "auto", "cuda:0"},
                                    {"3", "cuda:1,2", "cuda:1"},
                                    {"3", "cuda,cpu", "cuda:0"},
                                    {"0", "auto", "cpu"}};
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        td_error error;
        setenv("TRACKD_EMULATOR_GPUS", cases[i][0], true);
        assert_int_equal(td_devices_open_first(cases[i][1], 1, &gpus, &error), TD_OK);
        assert_int_equal(gpus.count, 1);
        assert_string_equal(gpus.devices[0]->name, cases[i][2]);
        td_devices_close(&gpus);
    }
}

int main(void)
{
    setenv("TRACKD_CUDA_MODULE", TD_BUILT_MODULES "/cuda_emulator.so", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(one_thread_can_use_two_gpus, close_everything),
        cmocka_unit_test_teardown(bf16_runs_on_a_card_without_it, close_everything),
        cmocka_unit_test_teardown(auto_passes_over_missing_and_old_cards, close_everything),
        cmocka_unit_test_teardown(one_device_can_be_opened_without_the_rest, close_everything),
        cmocka_unit_test_teardown(a_steady_load_allocates_nothing, close_everything),
        cmocka_unit_test_teardown(a_lane_that_ran_out_gives_its_memory_back, close_everything),
        cmocka_unit_test_teardown(what_fits_is_not_refused_after_a_larger_batch, close_everything),
        cmocka_unit_test_teardown(other_failures_are_internal_and_stick, close_everything),
        cmocka_unit_test_teardown(a_term_that_keeps_its_remainder_has_twice_the_bits, close_everything),
        cmocka_unit_test_teardown(every_gpu_reads_pinned_memory_in_place, close_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
