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

/* Stores data that this kernel will not read, so that the L2 cache keeps what it will. */
TD_INLINE void td_store_once(uint4 *to, uint4 value)
{
    __stcs(to, value);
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

/* The rest is for sm_90a, where a warpgroup, which is four warps, multiplies by weights in shared memory. */

/* Loads through both caches. A miss brings the rest of its 256 bytes into L2. */
TD_INLINE float4 td_load_ahead(const float4 *from)
{
    float4 value;
    asm volatile("ld.global.L2::256B.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(value.x), "=f"(value.y), "=f"(value.z), "=f"(value.w)
                 : "l"(from));
    return value;
}

/* Calls `write(i)` for each i below `count`, spread over the block. Tensor cores may then read what it wrote
 * to shared memory. */
template <typename Write> TD_INLINE void td_fill_shared(int count, Write write)
{
#pragma unroll 4
    for (int i = (int)threadIdx.x; i < count; i += (int)blockDim.x)
        write(i);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
}

#define TD_SUMS_OF_GROUP(g)                                                                                  \
    "+f"(c[0][g].x), "+f"(c[0][g].y), "+f"(c[1][g].x), "+f"(c[1][g].y), "+f"(c[0][g].z), "+f"(c[0][g].w),    \
        "+f"(c[1][g].z), "+f"(c[1][g].w)
#define TD_ALL_SUMS                                                                                          \
    TD_SUMS_OF_GROUP(0), TD_SUMS_OF_GROUP(1), TD_SUMS_OF_GROUP(2), TD_SUMS_OF_GROUP(3), TD_SUMS_OF_GROUP(4), \
        TD_SUMS_OF_GROUP(5), TD_SUMS_OF_GROUP(6), TD_SUMS_OF_GROUP(7)
#define TD_WGMMA(type)                                                                                       \
    asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32." type "." type " {"                           \
                 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "                    \
                 "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "          \
                 "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "          \
                 "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, "         \
                 "{%64, %65, %66, %67}, %68, 1, 1, 1, 0;"                                                    \
                 : TD_ALL_SUMS                                                                               \
                 : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(descriptor))

/* These two enclose a run of td_wgmma. Nothing else may touch `c` between them. */
TD_INLINE void td_wgmma_begin(float4 (&c)[2][8])
{
    asm volatile("wgmma.fence.sync.aligned;" : TD_ALL_SUMS);
}

TD_INLINE void td_wgmma_end(float4 (&c)[2][8])
{
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : TD_ALL_SUMS);
}

/* Sixteen of td_mma's products at once, with one `a`. Product 2g goes to x and y of c[0][g] and c[1][g], and
 * product 2g + 1 to z and w. `b` is in shared memory: for each product, every thread's b.x, then every
 * thread's b.y. */
template <bool bf16> TD_INLINE void td_wgmma(float4 (&c)[2][8], uint4 a, const uint32_t *b)
{
    /* PTX's matrix descriptor, with no swizzle. Its fields count in 16 bytes. */
    constexpr uint64_t to_next_half = 128 / 16, to_next_product = 256 / 16;
    const uint64_t descriptor =
        (uint32_t)__cvta_generic_to_shared(b) / 16 | to_next_half << 16 | to_next_product << 32;
    if constexpr (bf16)
        TD_WGMMA("bf16");
    else
        TD_WGMMA("f16");
}
#endif

#define TD_MEMBER __device__ __forceinline__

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
