/* The kernels of kernels/list.h on a GPU. __grid_constant__ lets a body index its arguments where they are,
 * and not in a copy for each thread. */
#include "kernels/cuda_kernels.h"

#include "kernels/bodies.h"
#include "kernels/cuda_dialect.h"

/* A block may have 48 KiB of shared memory without asking for more. */
enum { MAX_SHARED_BYTES = 48 << 10, LARGE_SCRATCH = 2 << 10 };

/* The warps in a block. Where large scratch limits how many warps fit, each has a block to itself, so that a
 * slow item does not keep its finished neighbours' shared memory in use. */
template <typename Scratch> constexpr int block_warps = sizeof(Scratch) >= LARGE_SCRATCH ? 1 : TD_BLOCK_WARPS;

/* The blocks that must fit on a multiprocessor. Asking for only one stops the compiler spilling to fit more.
 * Seed searchers mostly wait for memory, and left alone would take so many registers that only 8 fit. */
template <typename Scratch> constexpr int resident_blocks = 1;
template <> constexpr int resident_blocks<td_bundle_columns> = 16;
/* Likewise for an item kernel, where 0 leaves it to the compiler. */
template <typename Arguments> constexpr int resident_item_blocks = 0;
template <> constexpr int resident_item_blocks<td_walk_args> = 1;

#define ITEM_KERNEL(name, arguments, grain)                                                                  \
    static __global__ void __launch_bounds__(TD_BLOCK_THREADS, resident_item_blocks<arguments>)              \
        name##_kernel(const __grid_constant__ arguments args, int64_t count)                                 \
    {                                                                                                        \
        if (td_thread_number() < count)                                                                      \
            td_##name(&args, td_thread_number());                                                            \
    }                                                                                                        \
    static cudaError_t launch_##name(cudaStream_t stream, const void *args, int64_t count)                   \
    {                                                                                                        \
        return td_launch(name##_kernel, count, stream, *(const arguments *)args, count);                     \
    }

#define WIDE_KERNEL(name, arguments, grain, scratch)                                                         \
    static __global__ void __launch_bounds__(block_warps<scratch> *TD_ELEMENTS, resident_blocks<scratch>)    \
        name##_kernel(const __grid_constant__ arguments args, int64_t count)                                 \
    {                                                                                                        \
        const unsigned warp = block_warps<scratch> == 1 ? 0 : threadIdx.x / TD_ELEMENTS;                     \
        const int64_t item = (int64_t)blockIdx.x * block_warps<scratch> + warp;                              \
        if (item < count)                                                                                    \
            td_##name(&args, item, (scratch *)td_shared_memory() + warp);                                    \
    }                                                                                                        \
    static cudaError_t launch_##name(cudaStream_t stream, const void *args, int64_t count)                   \
    {                                                                                                        \
        static_assert(sizeof(scratch) <= MAX_SHARED_BYTES);                                                  \
        const int warps = block_warps<scratch>;                                                              \
        return td_launch_grid(name##_kernel, (unsigned)TD_CEIL_DIV(count, warps), warps * TD_ELEMENTS,       \
                              warps * sizeof(scratch), stream, *(const arguments *)args, count);             \
    }
TD_KERNELS(ITEM_KERNEL, WIDE_KERNEL)

#define LAUNCHER_OF(name, ...) launch_##name,

cudaError_t td_cuda_launch(cudaStream_t stream, td_kernel kernel, const void *args, int64_t count)
{
    static cudaError_t (*const launchers[])(cudaStream_t, const void *,
                                            int64_t) = {TD_KERNELS(LAUNCHER_OF, LAUNCHER_OF)};
    return launchers[kernel](stream, args, count);
}
