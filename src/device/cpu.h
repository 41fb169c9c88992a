#ifndef TD_SRC_DEVICE_CPU_H
#define TD_SRC_DEVICE_CPU_H

#include "src/device/device.h"

/* The name of the index-th instruction set that this CPU can run, best first. NULL after the last. */
const char *td_cpu_instruction_set(size_t index);

/* How many the process may run on. */
int td_usable_cpus(void);

/* A NULL `instruction_set` means the best. Zero `threads` means one for each CPU that the process may use. */
td_code td_cpu_open(const char *instruction_set, int threads, td_device **device, td_error *error);

#endif
