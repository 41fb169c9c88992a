/* One GPU. Any thread may call in, so every entry of the table first makes its device current. */
#ifndef TD_SRC_CUDA_DEVICE_H
#define TD_SRC_CUDA_DEVICE_H

#include <cuda_runtime_api.h>
#include <pthread.h>
#include <sys/queue.h>

#include "src/device/device.h"

typedef struct {
    td_device base;
    int index, multiprocessors;
    int generation; /* the major part of its compute capability */
    pthread_mutex_t lock;
    LIST_HEAD(, td_gpu_block) lasting; /* under the lock */
} td_gpu;

/* Turns a failure into an error that reads "cuda:0: cannot ACTION: CAUSE". */
td_code td_gpu_check(const td_device *device, cudaError_t status, const char *action, td_error *error);
td_code td_gpu_select(const td_device *device, td_error *error);

/* Device memory that lasts until td_gpu_discard. */
td_code td_gpu_allocate(td_device *device, size_t bytes, const char *action, void **memory, td_error *error);
td_code td_gpu_keep(td_device *device, const void *host, size_t bytes, void **kept, td_error *error);
void td_gpu_discard(td_device *device, void *kept);

#endif
