#include "config.h"

#include "tests/unit/devices.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/device/cpu.h"
#include "src/device/open.h"
#include "tests/emulator/unset_byte.h"

enum { CPU_THREADS = 3 };
#define WATCHED_MODULE "cuda_watched.so"

static struct {
    const struct CMUnitTest *tests;
    size_t test_count;
    const char *wanted; /* NULL for every device */
    int devices_tried, failures;
    td_lane *lane;
    td_error error; /* why the device did not open */
    bool is_watched;
    const td_device_ops *own_ops;
} run;

td_device *test_device(void)
{
    return run.lane->device;
}

td_lane *fresh_lane(void)
{
    test_device()->ops->reset(run.lane);
    return run.lane;
}

bool device_is_emulated(void)
{
    return strstr(test_device()->description, "emulator") != NULL;
}

void *downloaded(td_lane *lane, const void *device, size_t bytes)
{
    const td_device_ops *ops = lane->device->ops;
    void *host = ops->host_scratch(lane, bytes);
    ops->download(lane, host, device, bytes);
    if (ops->wait(lane) != TD_OK)
        fail_msg("%s", lane->error.message);
    return host;
}

static void device_is_missing(void **state)
{
    (void)state;
    print_message("%s\n", run.error.message);
    skip();
}

static void device_opens(void **state)
{
    (void)state;
    fail_msg("%s", run.error.message);
}

static void *unset_scratch(td_lane *lane, size_t bytes)
{
    void *memory = run.own_ops->scratch(lane, bytes);
    run.own_ops->fill(lane, memory, TD_UNSET_BYTE, bytes);
    return memory;
}

/* So that what an earlier batch left in an arena does not pass for set. */
static void unset_all_scratch(td_device *device)
{
    static td_device_ops ops;
    ops = *(run.own_ops = device->ops);
    ops.scratch = unset_scratch;
    device->ops = &ops;
}

static void run_on(const char *name, const char *choice, bool may_be_missing)
{
    if (run.wanted && strncmp(name, run.wanted, strlen(run.wanted)) != 0)
        return;
    run.devices_tried++;
    td_devices devices;
    td_code code = td_devices_open(choice, CPU_THREADS, &devices, &run.error);
    if (code == TD_OK && run.is_watched)
        unset_all_scratch(devices.devices[0]);
    if (code == TD_OK)
        code = td_lane_open(devices.devices[0], &run.lane, &run.error);
    print_message("\nDevice %s: %s\n", name, code == TD_OK ? test_device()->description : "not opened");

    const struct CMUnitTest missing[] = {cmocka_unit_test(device_is_missing)};
    const struct CMUnitTest broken[] = {cmocka_unit_test(device_opens)};
    if (code == TD_OK) {
        run.failures += _cmocka_run_group_tests(name, run.tests, run.test_count, NULL, NULL);
        td_lane_close(run.lane);
    } else if (code == TD_NOT_FOUND && may_be_missing && !run.wanted) {
        run.failures += cmocka_run_group_tests_name(name, missing, NULL, NULL);
    } else {
        run.failures += cmocka_run_group_tests_name(name, broken, NULL, NULL);
    }
    td_devices_close(&devices);
}

/* Returns whether it was built. */
static bool choose_module(const char *file)
{
    const char *folder = getenv("TRACKD_TEST_MODULES");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder ? folder : TD_BUILT_MODULES, file);
    setenv("TRACKD_CUDA_MODULE", path, true);
    run.is_watched = strcmp(file, WATCHED_MODULE) == 0;
    return access(path, F_OK) == 0;
}

static void run_on_emulator(const char *order, const char *module)
{
    char name[64];
    snprintf(name, sizeof name, "emulator:%s", order);
    setenv("TRACKD_EMULATOR_ORDER", order, true);
    /* The widest stages have one kernel for sm_90, and another for the rest. */
    setenv("TRACKD_EMULATOR_SM", strcmp(order, "reversed") == 0 ? "80" : "90", true);
    const bool was_built = choose_module(module);
    run_on(name, "cuda:0", !was_built);
}

int run_on_devices(const struct CMUnitTest *tests, size_t count)
{
    run.tests = tests;
    run.test_count = count;
    run.wanted = getenv("TRACKD_TEST_DEVICES");

    char name[64];
    for (size_t i = 0; td_cpu_instruction_set(i); i++) {
        snprintf(name, sizeof name, "cpu:%s", td_cpu_instruction_set(i));
        run_on(name, name, false);
    }

#ifndef __SANITIZE_ADDRESS__ /* these look for races, which the plain build shows as well */
    run_on_emulator("forward", "cuda_emulator.so");
    run_on_emulator("reversed", "cuda_emulator.so");
#endif
#ifdef HAVE_WATCHED_EMULATOR
    run_on_emulator("shuffled", WATCHED_MODULE);
#else
    run_on_emulator("shuffled", "cuda_emulator.so");
#endif

    choose_module("cuda.so");
    run_on("gpu", "cuda:0", true);

    if (run.devices_tried == 0)
        print_error("TRACKD_TEST_DEVICES names no device\n");
    return run.devices_tried > 0 && run.failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
