/* The one product that the module asks of cuBLAS. */
#include <cublas_v2.h>

#include "tests/emulator/emulator.h"

struct cublasContext {
    int device;
    cudaStream_t stream;
    void *workspace;
};

namespace
{

constexpr int BLOCK_ROWS = 16, BLOCK_COLUMNS = 4;

struct product {
    int64_t m, n, k; /* column-major: c[m, n] = a[m, k] b[k, n] */
    const float *a, *b;
    float *c;
    uint32_t kept_bits; /* of each operand */
};

/* Its arrays have been checked already. */
#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
__attribute__((no_sanitize("address", "undefined"))) void
multiply(const product p)
{
    typedef float floats __attribute__((vector_size(4 * BLOCK_ROWS), aligned(4)));
    typedef uint32_t words __attribute__((vector_size(4 * BLOCK_ROWS), aligned(4)));
    for (int64_t column = 0; column < p.n; column += BLOCK_COLUMNS)
        for (int64_t row = 0; row < p.m; row += BLOCK_ROWS) {
            floats sums[BLOCK_COLUMNS] = {};
            for (int64_t step = 0; step < p.k; step++) {
                const floats a = (floats)(*(const words *)(p.a + step * p.m + row) & p.kept_bits);
#pragma GCC unroll 4
                for (int i = 0; i < BLOCK_COLUMNS; i++) {
                    const words b = words{} + *(const uint32_t *)(p.b + (column + i) * p.k + step);
                    sums[i] += a * (floats)(b & p.kept_bits);
                }
            }
#pragma GCC unroll 4
            for (int i = 0; i < BLOCK_COLUMNS; i++)
                *(floats *)(p.c + (column + i) * p.m + row) = sums[i];
        }
}

bool holds(const void *array, int64_t rows, int64_t columns)
{
    return emulator::is_device_memory(array, (size_t)(rows * columns) * sizeof(float));
}

} // namespace

cublasStatus_t cublasCreate(cublasHandle_t *handle)
{
    *handle = new cublasContext{emulator::current_device(), nullptr, nullptr};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle)
{
    delete handle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream)
{
    *handle = {handle->device, stream, nullptr};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t bytes)
{
    handle->workspace = workspace;
    return emulator::is_device_memory(workspace, bytes) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m,
                            int n, int k, const void *alpha, const void *A, cudaDataType Atype, int lda,
                            const void *B, cudaDataType Btype, int ldb, const void *beta, void *C,
                            cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t /*algo*/)
{
    const bool tf32 = computeType == CUBLAS_COMPUTE_32F_FAST_TF32;
    if (transa != CUBLAS_OP_N || transb != CUBLAS_OP_N || Atype != CUDA_R_32F || Btype != CUDA_R_32F ||
        Ctype != CUDA_R_32F || *(const float *)alpha != 1 || *(const float *)beta != 0 || lda != m ||
        ldb != k || ldc != m || m % BLOCK_ROWS != 0 || n % BLOCK_COLUMNS != 0 ||
        (!tf32 && computeType != CUBLAS_COMPUTE_32F))
        emulator::fault("this form of cublasGemmEx is not emulated");
    if (tf32 && emulator::capability() < 80)
        emulator::fault("TF32 needs sm_80");
    if (!handle->workspace)
        emulator::fault("cuBLAS has no workspace, so its results could vary");
    if (k < 1 || handle->device != emulator::current_device() || !holds(A, m, k) || !holds(B, k, n) ||
        !holds(C, m, n))
        return CUBLAS_STATUS_INVALID_VALUE;
    const product p = {m, n, k, (const float *)A, (const float *)B, (float *)C, tf32 ? ~0U << 13 : ~0U};
    return emulator::enqueue(handle->stream, [p] { multiply(p); }) ? CUBLAS_STATUS_EXECUTION_FAILED
                                                                   : CUBLAS_STATUS_SUCCESS;
}
