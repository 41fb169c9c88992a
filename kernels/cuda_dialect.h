/* Everything in the .cu files that a plain C++ compiler would refuse: launches, shared memory and PTX. The
 * emulator in tests/emulator has its own version of each, so that the same files run without a GPU. */
#ifndef TD_KERNELS_CUDA_DIALECT_H
#define TD_KERNELS_CUDA_DIALECT_H

#include <cuda_runtime.h>

#include "common/macros.h"
#include "kernels/vector.h"

#ifdef __CUDACC__
template <typename... Parameters, typename... Arguments>
static cudaError_t td_launch_grid(void (*kernel)(Parameters...), unsigned blocks, unsigned threads,
                                  size_t shared_bytes, cudaStream_t stream, const Arguments &...arguments)
{
    // clang-format off
    kernel<<<blocks, threads, shared_bytes, stream>>>(arguments...);
    // clang-format on
    return cudaGetLastError();
}

/* The block's shared memory, whose size the launch gave. */
TD_INLINE void *td_shared_memory()
{
    extern __shared__ __align__(64) char td_shared_bytes[];
    return td_shared_bytes;
}

/* Loads data that is read only once, past the L1 cache, which then keeps a network's weights. */
TD_INLINE float4 td_load_once(const float4 *from)
{
    float4 value;
    asm volatile("ld.global.L1::no_allocate.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(value.x), "=f"(value.y), "=f"(value.z), "=f"(value.w)
                 : "l"(from));
    return value;
}

/* c += a b on tensor cores, for a 16 x 16 matrix `a` and a 16 x 8 matrix `b`, spread over the warp as PTX's
 * mma.m16n8k16 has them. */
#define TD_MMA_K16(type)                                                                                     \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 "                              \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                           \
                 : "+f"(c0), "+f"(c1), "+f"(c2), "+f"(c3)                                                    \
                 : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y))
#define TD_MMA_K8(a0, a1, b0)                                                                                \
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "                                         \
                 "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"                                       \
                 : "+f"(c0), "+f"(c1), "+f"(c2), "+f"(c3)                                                    \
                 : "r"(a0), "r"(a1), "r"(b0))

TD_INLINE void td_mma_fp16(float &c0, float &c1, float &c2, float &c3, uint4 a, uint2 b)
{
#if __CUDA_ARCH__ >= 800
    TD_MMA_K16("f16");
#else
    TD_MMA_K8(a.x, a.y, b.x);
    TD_MMA_K8(a.z, a.w, b.y);
#endif
}

TD_INLINE void td_mma_bf16(float &c0, float &c1, float &c2, float &c3, uint4 a, uint2 b)
{
#if __CUDA_ARCH__ >= 800
    TD_MMA_K16("bf16");
#else
    __trap();
#endif
}
#endif

enum { TD_BLOCK_WARPS = 4, TD_BLOCK_THREADS = TD_BLOCK_WARPS * TD_ELEMENTS };

TD_INLINE int64_t td_thread_number()
{
    return (int64_t)blockIdx.x * TD_BLOCK_THREADS + threadIdx.x;
}

TD_INLINE int64_t td_warp_number()
{
    return td_thread_number() / TD_ELEMENTS;
}

/* Starts at least `threads` threads, in whole blocks. `threads` must be positive. */
template <typename Kernel, typename... Arguments>
static cudaError_t td_launch(Kernel kernel, int64_t threads, cudaStream_t stream,
                             const Arguments &...arguments)
{
    return td_launch_grid(kernel, (unsigned)TD_CEIL_DIV(threads, TD_BLOCK_THREADS), TD_BLOCK_THREADS, 0,
                          stream, arguments...);
}

/* Sums over each aligned group of `elements` threads, a power of two. All of a group get the same bits. */
template <int elements> TD_INLINE float td_sum_elements(float value)
{
#pragma unroll
    for (int distance = 1; distance < elements; distance *= 2)
        value += __shfl_xor_sync(TD_WHOLE_WARP, value, distance);
    return value;
}

#define TD_CUDA_TRY(call)                                                                                    \
    do {                                                                                                     \
        const cudaError_t td_status = (call);                                                                \
        if (td_status != cudaSuccess)                                                                        \
            return td_status;                                                                                \
    } while (0)

#endif
