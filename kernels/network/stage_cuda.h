/* The two ways to run a stage on a GPU: through cuBLAS, or fused into one kernel. The td_stage that they are
 * given has its arrays in device memory. */
#ifndef TD_KERNELS_NETWORK_STAGE_CUDA_H
#define TD_KERNELS_NETWORK_STAGE_CUDA_H

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include "common/macros.h"
#include "kernels/network/stage.h"

TD_BEGIN_C

/* A plan for running any stage through cuBLAS, `rows` rows at a time. Every product has that many rows,
 * however few are in use. cuBLAS chooses its order of summation by the shape, so a row's result then does not
 * depend on the batch. */
typedef struct {
    int rows;
    size_t operand_floats, sum_floats; /* the workspace holds the operands, and then the sums */
    cublasComputeType_t arithmetic;
} td_substeps;

/* `generation` is the major part of the GPU's compute capability. */
td_substeps td_cublas_plan(const td_stage *stage, int multiprocessors, int generation);
/* Queues a stage. `blas` must have been set to `stream`. */
cudaError_t td_cublas_run(cudaStream_t stream, cublasHandle_t blas, const td_stage *stage, td_substeps plan,
                          const td_stage_args *args, float *workspace);
/* The CUDA error nearest in meaning to a cuBLAS status. */
cudaError_t td_cublas_error(cublasStatus_t status);

/* Sets `*width` to that of the fused kernel for a stage, to which all its layers are padded with zeros. It is
 * 0 if the stage cannot be fused on the current device. */
cudaError_t td_mma_plan(const td_stage *stage, int *width);
/* Lays out a layer's weights for the fused kernel, in host memory, as layer->depth * width 16-bit numbers. */
void td_mma_pack(td_precision precision, const td_layer *layer, int width, void *packed);

/* Up to two more matrices that the fused kernel multiplies its result by, to make a later stage's node parts.
 * They must be packed for the same width as the stage. */
typedef struct {
    int count, width; /* `width` is that of the products */
    const float *weights[2];
    float *outputs[2];
} td_mma_parts;

/* Queues a fused stage, on tensor cores. */
cudaError_t td_mma_run(cudaStream_t stream, const td_stage *stage, int width, const td_stage_args *args,
                       const td_mma_parts *parts);

/* Whether a fused stage can keep its weights in shared memory, on a GPU of that compute capability. */
bool td_wgmma_fits(int capability, const td_stage *stage, int width, const td_mma_parts *parts);
/* Queues such a stage. */
cudaError_t td_wgmma_run(cudaStream_t stream, const td_stage *stage, int multiprocessors,
                         const td_stage_args *args, const td_mma_parts *parts);

TD_END_C

#endif
