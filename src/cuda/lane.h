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
    cudaEvent_t drained;
    bool busy; /* something was queued since the last wait */
    td_arena memory, pinned;
    STAILQ_HEAD(, td_download) downloads;
    struct td_download *held; /* the first of those that is not yet on the stream */
    void *workspace;
    size_t workspace_bytes;
    cublasHandle_t blas;
    void *blas_workspace;
} td_gpu_lane;

/* Gets ready to queue work. NULL if the lane has failed. */
td_gpu_lane *td_gpu_begin(td_lane *lane);
/* Keeps a failure as the lane's error. Returns whether there was none. */
bool td_gpu_succeeded(td_gpu_lane *self, cudaError_t status, const char *action);
/* Device memory for one operation, which the next one uses again. NULL after a failure. */
void *td_gpu_workspace(td_gpu_lane *self, size_t bytes);

/* Entries of td_device_ops. */
td_code td_gpu_lane_open(td_device *device, td_lane **lane, td_error *error);
void td_gpu_lane_close(td_lane *lane);
void *td_gpu_scratch(td_lane *lane, size_t bytes);
void *td_gpu_host_scratch(td_lane *lane, size_t bytes);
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
