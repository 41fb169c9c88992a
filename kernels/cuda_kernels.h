/* Launches the kernels of kernels/list.h on a GPU. */
#ifndef TD_KERNELS_CUDA_KERNELS_H
#define TD_KERNELS_CUDA_KERNELS_H

#include <cuda_runtime_api.h>

#include "common/macros.h"
#include "kernels/list.h"

TD_BEGIN_C

/* Queues `kernel` on `count` items, which must be at least one. `args` is copied before this returns. */
cudaError_t td_cuda_launch(cudaStream_t stream, td_kernel kernel, const void *args, int64_t count);

TD_END_C

#endif
