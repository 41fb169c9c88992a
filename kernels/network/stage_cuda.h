/* The two ways to run a stage on a GPU. The stages that they run have their arrays in device memory. */
#ifndef TD_KERNELS_NETWORK_STAGE_CUDA_H
#define TD_KERNELS_NETWORK_STAGE_CUDA_H

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include "common/macros.h"
#include "kernels/network/stage.h"

TD_BEGIN_C

/* Any stage, through cuBLAS. Every product has `rows` rows, however few are in use, because cuBLAS chooses
 * its order of summation by the shape. */
typedef struct {
    int rows;
    size_t operand_floats, sum_floats; /* the workspace holds one after the other */
    cublasComputeType_t arithmetic;
} td_substeps;

/* `generation` is the major part of the compute capability. */
td_substeps td_cublas_plan(const td_stage *stage, int multiprocessors, int generation);
/* `blas` must be set to `stream`. */
cudaError_t td_cublas_run(cudaStream_t stream, cublasHandle_t blas, const td_stage *stage, td_substeps plan,
                          const td_stage_args *args, float *workspace);
cudaError_t td_cublas_error(cublasStatus_t status);

/* One fused kernel on tensor cores. Its layers are all padded with zeros to one `width`, which is set to 0 if
 * it cannot run the stage on the current device. */
cudaError_t td_mma_plan(const td_stage *stage, int *width);
/* Lays out a layer's weights, on the host, as layer->depth * width 16-bit numbers. */
void td_mma_pack(td_precision precision, const td_layer *layer, int width, void *packed);

/* Products of the stage's result with `count` more matrices, packed for the same width. */
typedef struct {
    int count, width; /* `width` is of their results */
    const float *weights[2];
    float *outputs[2];
} td_mma_parts;

cudaError_t td_mma_run(cudaStream_t stream, const td_stage *stage, int width, const td_stage_args *args,
                       const td_mma_parts *parts);

TD_END_C

#endif
