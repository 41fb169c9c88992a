/* A lane of a GPU is a stream with its own device memory, pinned memory and cuBLAS handle. */
#ifndef TD_SRC_CUDA_LANE_H
#define TD_SRC_CUDA_LANE_H

#include <cublas_v2.h>
#include <sys/queue.h>

#include "common/arena.h"
#include "src/cuda/device.h"

typedef struct {
    td_lane base;
    cudaStream_t stream;
    cudaEvent_t drained;                  /* what a wait sleeps on */
    bool busy;                            /* something was queued since the last wait */
    td_arena memory, pinned;              /* the device scratch and the host scratch */
    STAILQ_HEAD(, td_download) downloads; /* those into pageable memory, which the next wait completes */
    struct td_download *held;             /* the first of those that is not yet on the stream */
    void *workspace;                      /* see td_gpu_workspace */
    size_t workspace_bytes;
    cublasHandle_t blas;
    void *blas_workspace;
} td_gpu_lane;

/* Call this before queueing work on the stream. It selects the GPU, and queues the downloads that are held.
 * Returns NULL if the lane has failed. */
td_gpu_lane *td_gpu_begin(td_lane *lane);
/* Returns whether `status` is cudaSuccess. If not, it becomes the lane's error. */
bool td_gpu_succeeded(td_gpu_lane *self, cudaError_t status, const char *action);
/* Device memory for one operation, such as a sort. The lane's next operation uses the same memory. Growing it
 * waits for the stream. Returns NULL after a failure. */
void *td_gpu_workspace(td_gpu_lane *self, size_t bytes);

/* Entries of td_device_ops. */
td_code td_gpu_lane_open(td_device *device, td_lane **lane, td_error *error);
void td_gpu_lane_close(td_lane *lane);
void *td_gpu_scratch(td_lane *lane, size_t bytes);
void *td_gpu_host_scratch(td_lane *lane, size_t bytes);
void td_gpu_hold(td_lane *lane);
void td_gpu_recycle(td_lane *lane);
void td_gpu_reset(td_lane *lane);
void td_gpu_trim(td_lane *lane);
void td_gpu_upload(td_lane *lane, void *device, const void *host, size_t bytes);
void td_gpu_download(td_lane *lane, void *host, const void *device, size_t bytes);
void td_gpu_fill(td_lane *lane, void *device, int byte, size_t bytes);
td_code td_gpu_wait(td_lane *lane);
void td_gpu_launch(td_lane *lane, td_kernel kernel, const void *args, int64_t count);
void td_gpu_scan(td_lane *lane, int32_t *values, int32_t count);
void td_gpu_group(td_lane *lane, const int32_t *keys, int32_t count, int32_t key_count, int32_t *offsets,
                  int32_t *order);
void td_gpu_sort(td_lane *lane, const td_sort_args *sort);

#endif
