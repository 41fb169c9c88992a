/* The `scan` and `sort` of src/device/device.h on a GPU, for one row or more. As in CUB, a call with a NULL
 * `workspace` queues nothing, and sets `*bytes` to the size of the workspace that it needs. */
#ifndef TD_KERNELS_CUDA_SORT_H
#define TD_KERNELS_CUDA_SORT_H

#include <cuda_runtime_api.h>
#include <stdint.h>

#include "common/macros.h"
#include "kernels/sort_args.h"

TD_BEGIN_C

cudaError_t td_cuda_scan(cudaStream_t stream, void *workspace, size_t *bytes, int32_t *values, int32_t count);
cudaError_t td_cuda_sort(cudaStream_t stream, void *workspace, size_t *bytes, const td_sort_args *sort);

TD_END_C

#endif
