/* Counts what batches ask of a GPU. A CPU device does the work, but kinds take it for a GPU. */
#ifndef TD_TESTS_SUPPORT_COUNTING_H
#define TD_TESTS_SUPPORT_COUNTING_H

#include "src/device/device.h"

typedef struct {
    int64_t bytes_up, bytes_down, scratch_bytes;
    int64_t launches;      /* of kernels and cuBLAS products */
    int64_t scans, sorts;  /* which CUB makes into several launches each */
    int64_t sort_kernels;  /* our own, which make a sort's keys and find its offsets */
    int64_t copies, waits; /* copies include fills */
    /* Of network stages: two for each multiply-add; and each array of rows, read or written once a stage. */
    int64_t operations, traffic_bytes;
} gpu_costs;

/* Call this before models are placed, on one CPU device at a time. A network that a GPU would pack is then
 * counted but not run, since a CPU cannot run it so. */
void attach_counter(td_device *cpu, int multiprocessors);
bool has_counter(const td_device *device);

/* Between these two the device passes for a GPU. */
void begin_counting(td_device *device);
gpu_costs end_counting(td_device *device);

#endif
