/* Runs one table of tests on every device: each CPU instruction set, the CUDA emulator in each order of
 * threads, and the first GPU. One that is missing is reported as a skipped test.
 *
 * TRACKD_TEST_DEVICES keeps only the devices whose names start with it: cpu, cpu:avx2, emulator:shuffled,
 * gpu. A missing one is then a failure. TRACKD_TEST_MODULES is the folder of cuda.so and the emulator's
 * modules, if it is not the build's. */
#ifndef TD_TESTS_UNIT_DEVICES_H
#define TD_TESTS_UNIT_DEVICES_H

#include "src/device/device.h"
#include "tests/unit/testing.h"

/* Returns the program's exit status. */
int run_on_devices(const struct CMUnitTest *tests, size_t count);
#define RUN_ON_DEVICES(tests) run_on_devices(tests, TD_COUNT(tests))

td_device *test_device(void);
/* A lane of that device, which every test shares. This resets it. */
td_lane *fresh_lane(void);
/* The emulator is slow, so its tests may want smaller inputs. */
bool device_is_emulated(void);

/* A copy of device memory in the lane's host scratch. Waits, and fails the test if the lane has failed. */
void *downloaded(td_lane *lane, const void *device, size_t bytes);

#endif
