/* Runs a stage through cuBLAS, in substeps of few enough rows to fit the L2 cache. Each substep builds its
 * terms, and then multiplies and finishes each layer. In the kernels, a warp works on one row. */
#include "kernels/network/stage_cuda.h"

#include "kernels/cuda_dialect.h"
#include "kernels/network/rows.h"

/* A substep has a multiple of ROW_GRAIN rows, and as few as keep every multiprocessor busy. */
enum { ROW_GRAIN = 128, ROWS_PER_MULTIPROCESSOR = 2 * ROW_GRAIN, MAX_WORKSPACE_FLOATS = 24 << 20 };

typedef struct {
    td_stage_args args;
    td_precision precision;
    int64_t first_row;
    int rows; /* in use; the others hold old values, whose products nothing reads */
} substep;

td_substeps td_cublas_plan(const td_stage *stage, int multiprocessors, int generation)
{
    int depth = 0, stride = TD_PADDED(1);
    for (int i = 0; i < stage->layer_count; i++) {
        depth = TD_MAX(depth, stage->layers[i].depth);
        stride = TD_MAX(stride, TD_PADDED(stage->layers[i].width));
    }
    const int fitting = TD_MAX(MAX_WORKSPACE_FLOATS / (depth + stride) / ROW_GRAIN, 1) * ROW_GRAIN;
    const int rows = TD_MIN(fitting, multiprocessors * ROWS_PER_MULTIPROCESSOR);
    /* TF32 came with sm_80, and holds BF16 and FP16 values exactly. */
    const bool tf32 = stage->precision != TD_PRECISION_FP32 && generation >= 8;
    return {rows, (size_t)rows * depth, (size_t)rows * stride,
            tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F};
}

static __global__ void __launch_bounds__(TD_BLOCK_THREADS)
    build_terms(const __grid_constant__ substep step, const __grid_constant__ td_stage stage, float *operands)
{
    const int64_t row = td_warp_number();
    if (row >= step.rows)
        return;
    float *to = operands + row * stage.layers[0].depth;
    for (int i = 0; i < stage.term_count; i++) {
        const int stride = TD_PADDED(stage.terms[i].width);
        for (int column = 0; column < stride; column += TD_ELEMENTS) {
            const td_vf value =
                td_term_columns(stage.terms[i], step.args.inputs[i], step.args.edge_weights[i],
                                &step.args.graph, step.first_row + row, column);
            td_store_padded(to + column, td_round_to(step.precision, value), stride - column);
        }
        to += stride;
    }
}

/* `products` is NULL for a layer with no terms. */
TD_INLINE td_vf linear_columns(const substep &step, const td_layer &layer, const float *products, int64_t row,
                               int column)
{
    const td_stage_args &args = step.args;
    const int stride = TD_PADDED(layer.width);
    td_vf sum = td_columns_of(layer.bias, 0, stride, column);
    if (products)
        sum += td_columns_of(products, row, stride, column);
    if (args.source_part)
        sum += td_columns_of(args.source_part, args.graph.source[step.first_row + row], stride, column) +
               td_columns_of(args.target_part, args.graph.target[step.first_row + row], stride, column);
    return sum;
}

static __global__ void __launch_bounds__(TD_BLOCK_THREADS)
    finish_layer(const __grid_constant__ substep step, const __grid_constant__ td_layer layer,
                 const float *__restrict__ products, float *__restrict__ results)
{
    const int64_t row = td_warp_number();
    if (row >= step.rows)
        return;
    const int stride = TD_PADDED(layer.width);
    td_vf factor = 1;
    if (layer.normalise) {
        td_vf squares = 0;
#pragma unroll 4
        for (int column = 0; column < stride; column += TD_ELEMENTS) {
            const td_vf sum = linear_columns(step, layer, products, row, column);
            squares = td_fma(sum, sum, squares);
        }
        factor = td_norm_factor(td_sum_elements<TD_ELEMENTS>(squares), layer.width);
    }
    for (int column = 0; column < stride; column += TD_ELEMENTS) {
        td_vf value = linear_columns(step, layer, products, row, column) * factor;
        if (layer.scale)
            value = td_fma(value, td_columns_of(layer.scale, 0, stride, column),
                           td_columns_of(layer.shift, 0, stride, column));
        value = td_activate(layer.activation, value);
        if (step.args.residual)
            value += td_columns_of(step.args.residual, step.first_row + row, stride, column);
        td_store_padded(results + row * stride + column, td_round_to(step.precision, value), stride - column);
    }
}

cudaError_t td_cublas_error(cublasStatus_t status)
{
    switch (status) {
    case CUBLAS_STATUS_SUCCESS:
        return cudaSuccess;
    case CUBLAS_STATUS_ALLOC_FAILED:
        return cudaErrorMemoryAllocation;
    case CUBLAS_STATUS_NOT_INITIALIZED:
        return cudaErrorInitializationError;
    case CUBLAS_STATUS_INVALID_VALUE:
        return cudaErrorInvalidValue;
    case CUBLAS_STATUS_EXECUTION_FAILED:
        return cudaErrorLaunchFailure;
    default:
        return cudaErrorNotSupported;
    }
}

/* cuBLAS is column-major, so it is given the transposed product. */
static cudaError_t multiply(cublasHandle_t blas, td_substeps plan, const td_layer &layer,
                            const float *operands, float *products)
{
    const float one = 1, zero = 0;
    const int stride = TD_PADDED(layer.width);
    return td_cublas_error(cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, stride, plan.rows, layer.depth, &one,
                                        layer.weight, CUDA_R_32F, stride, operands, CUDA_R_32F, layer.depth,
                                        &zero, products, CUDA_R_32F, stride, plan.arithmetic,
                                        CUBLAS_GEMM_DEFAULT));
}

cudaError_t td_cublas_run(cudaStream_t stream, cublasHandle_t blas, const td_stage *stage, td_substeps plan,
                          const td_stage_args *args, float *workspace)
{
    float *operands = workspace, *products = workspace + plan.operand_floats;
    for (int64_t first_row = 0; first_row < args->rows; first_row += plan.rows) {
        substep step = {*args, stage->precision, first_row, (int)TD_MIN(plan.rows, args->rows - first_row)};
        const int64_t threads = (int64_t)step.rows * TD_ELEMENTS;
        if (stage->term_count > 0)
            TD_CUDA_TRY(td_launch(build_terms, threads, stream, step, *stage, operands));
        for (int i = 0; i < stage->layer_count; i++) {
            const td_layer &layer = stage->layers[i];
            if (layer.depth > 0)
                TD_CUDA_TRY(multiply(blas, plan, layer, operands, products));
            const bool last = i == stage->layer_count - 1;
            if (last)
                step.precision = TD_PRECISION_FP32;
            step.args.residual = last ? args->residual : nullptr;
            float *results = last ? args->output + first_row * TD_PADDED(layer.width) : operands;
            TD_CUDA_TRY(td_launch(finish_layer, threads, stream, step, layer,
                                  layer.depth > 0 ? products : nullptr, results));
            step.args.source_part = step.args.target_part = nullptr;
        }
    }
    return cudaSuccess;
}
