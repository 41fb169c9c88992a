/* A device's `scan` and `group`, for one row or more. As in CUB, a call with a NULL `workspace` queues
 * nothing, and sets `*bytes` to the size that it needs. */
#ifndef TD_KERNELS_CUDA_SORT_H
#define TD_KERNELS_CUDA_SORT_H

#include <cuda_runtime_api.h>
#include <stdint.h>

#include "common/macros.h"

TD_BEGIN_C

cudaError_t td_cuda_scan(cudaStream_t stream, void *workspace, size_t *bytes, int32_t *values, int32_t count);
cudaError_t td_cuda_group(cudaStream_t stream, void *workspace, size_t *bytes, const int32_t *keys,
                          int32_t count, int32_t key_count, int32_t *offsets, int32_t *order);

TD_END_C

#endif
