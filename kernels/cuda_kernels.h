#ifndef TD_KERNELS_CUDA_KERNELS_H
#define TD_KERNELS_CUDA_KERNELS_H

#include <cuda_runtime_api.h>

#include "common/macros.h"
#include "kernels/list.h"

TD_BEGIN_C

/* Queues a kernel of kernels/list.h on one item or more. */
cudaError_t td_cuda_launch(cudaStream_t stream, td_kernel kernel, const void *args, int64_t count);

TD_END_C

#endif
