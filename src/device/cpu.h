/* The CPU as a device. Each operation is complete when its call returns, and device memory is ordinary
 * memory. */
#ifndef TD_SRC_DEVICE_CPU_H
#define TD_SRC_DEVICE_CPU_H

#include "src/device/device.h"

/* The name of an instruction set that this CPU can run. Index 0 is the best. Returns NULL past the last. */
const char *td_cpu_instruction_set(size_t index);

/* The number of CPUs that this process's affinity mask allows. */
int td_usable_cpus(void);

/* Opens the CPU, with a lane for each thread. A NULL `instruction_set` means the best. Zero `threads` means
 * td_usable_cpus(). The device's own `close` frees it. */
td_code td_cpu_open(const char *instruction_set, int threads, td_device **device, td_error *error);

#endif
