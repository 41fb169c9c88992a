/* One GPU: its errors, and the memory that outlasts a batch. Any thread may call in, so every operation first
 * makes its GPU the thread's current one. */
#ifndef TD_SRC_CUDA_DEVICE_H
#define TD_SRC_CUDA_DEVICE_H

#include <cuda_runtime_api.h>
#include <pthread.h>
#include <sys/queue.h>

#include "src/device/device.h"

typedef struct {
    td_device base;
    int index, multiprocessors;
    int capability; /* such as 90, for sm_90 */
    pthread_mutex_t lock;
    LIST_HEAD(, td_gpu_block) lasting; /* what td_gpu_allocate has given out; guarded by `lock` */
} td_gpu;

/* Returns TD_OK for cudaSuccess. Any other status becomes an error such as "cuda:0: cannot ACTION: CAUSE". */
td_code td_gpu_check(const td_device *device, cudaError_t status, const char *action, td_error *error);
/* Makes this GPU the calling thread's current one. */
td_code td_gpu_select(const td_device *device, td_error *error);

/* Allocates device memory that lasts until td_gpu_discard, and charges it to the budget. `action` is for the
 * error. */
td_code td_gpu_allocate(td_device *device, size_t bytes, const char *action, void **memory, td_error *error);

/* Entries of td_device_ops. */
td_code td_gpu_keep(td_device *device, const void *host, size_t bytes, void **kept, td_error *error);
void td_gpu_discard(td_device *device, void *kept);
td_code td_gpu_recall(td_device *device, void *host, const void *kept, size_t bytes, td_error *error);
td_code td_gpu_pin(td_device *device, void *host, size_t bytes, td_error *error);
void td_gpu_unpin(td_device *device, void *host);

#endif
