/* The fused stage for sm_90, at the greatest width. There the weights no longer fit the L1 cache, and reading
 * them for every tile is the limit. So one block stays on each multiprocessor with all of them in its shared
 * memory, and four warps read them together. */
#include "kernels/network/tile.cuh"

enum { WIDTH = 128, GROUPS = WIDTH / GROUP };
enum { MOST_SHARED_BYTES = 227 << 10 };
/* A thread needs 168 registers, so a multiprocessor has room for three warpgroups. */
enum { GROUP_WARPS = 4, WARPGROUPS = 3, BLOCK_THREADS = WARPGROUPS * GROUP_WARPS * TD_ELEMENTS };
enum { WARPGROUP_ROWS = GROUP_WARPS * TILE_ROWS };
enum { INPUT_WORDS = WIDTH / 2 }; /* one input's weights, in 32-bit words */

TD_INLINE float4 load_from_rows(const float4 *from)
{
    return td_load_ahead(from);
}

/* The matrices are in shared memory in the order of their use. */
template <td_precision precision> struct shared_weights {
    const uint32_t *next;

    TD_MEMBER shared_weights at(const float * /*matrix*/) const
    {
        return *this;
    }

    template <int count>
    TD_MEMBER void multiply_groups(tile_share<GROUPS> &sums, const operand_share<GROUPS> &operands,
                                   int first) const
    {
        td_wgmma_begin(sums);
        UNROLLED (i, count)
            td_wgmma<precision == TD_PRECISION_BF16>(sums, operand_of(operands, first + i),
                                                     next + (first + i) * GROUP * INPUT_WORDS);
        td_wgmma_end(sums);
    }

    /* Products overlap only if there is no branch between them. */
    TD_MEMBER shared_weights multiply(tile_share<GROUPS> &sums, const operand_share<GROUPS> &operands,
                                      int present) const
    {
        if (present == GROUPS) {
            multiply_groups<GROUPS>(sums, operands, 0);
        } else {
            UNROLLED (input, GROUPS - 1)
                if (input < present)
                    multiply_groups<1>(sums, operands, input);
        }
        return {next + (ptrdiff_t)present * GROUP * INPUT_WORDS};
    }
};

/* td_mma_pack gives each thread four words together, and td_wgmma wants each word's threads together. Returns
 * the end of the copy. */
TD_INLINE uint32_t *share_matrix(uint32_t *to, const float *matrix, int depth)
{
    td_fill_shared(depth * INPUT_WORDS / 4, [=](int i) {
        const uint4 words = __ldg((const uint4 *)matrix + i);
        uint32_t *own = to + (i / TD_ELEMENTS * 4 * TD_ELEMENTS + i % TD_ELEMENTS);
        own[0] = words.x;
        own[TD_ELEMENTS] = words.y;
        own[2 * TD_ELEMENTS] = words.z;
        own[3 * TD_ELEMENTS] = words.w;
    });
    return to + (ptrdiff_t)depth * INPUT_WORDS;
}

static __host__ __device__ __forceinline__ int depth_of_parts(const td_stage &stage)
{
    return TD_PADDED(stage.layers[stage.layer_count - 1].width);
}

template <td_precision precision>
static __global__ void __launch_bounds__(BLOCK_THREADS, 1)
    resident_stage(const __grid_constant__ td_stage stage, const __grid_constant__ td_stage_args args,
                   const __grid_constant__ td_mma_parts parts)
{
    uint32_t *const weights = (uint32_t *)td_shared_memory(), *end = weights;
#pragma unroll 1
    for (int i = 0; i < stage.layer_count; i++)
        end = share_matrix(end, stage.layers[i].weight, stage.layers[i].depth);
#pragma unroll 1
    for (int i = 0; i < parts.count; i++)
        end = share_matrix(end, parts.weights[i], depth_of_parts(stage));

    /* The shuffle shows the compiler that a warp does not diverge. Rows are dealt to the blocks first, so
     * that a few of them still use many multiprocessors. */
    const int warp = __shfl_sync(TD_WHOLE_WARP, (int)threadIdx.x / TD_ELEMENTS, 0);
    const int32_t step = (int32_t)gridDim.x * WARPGROUPS * WARPGROUP_ROWS;
#pragma unroll 1
    for (int32_t first = (int32_t)(warp / GROUP_WARPS * gridDim.x + blockIdx.x) * WARPGROUP_ROWS;
         first < args.rows; first += step) {
        __syncwarp(); /* quads past the end stored nothing */
        run_tile<precision, GROUPS>(stage, args, parts, first + (warp % GROUP_WARPS * TILE_ROWS),
                                    shared_weights<precision>{weights});
    }
}

static size_t weight_bytes(const td_stage *stage, const td_mma_parts *parts)
{
    size_t depth = (size_t)parts->count * depth_of_parts(*stage);
    for (int i = 0; i < stage->layer_count; i++)
        depth += stage->layers[i].depth;
    return depth * INPUT_WORDS * sizeof(uint32_t);
}

bool td_wgmma_fits(int capability, const td_stage *stage, int width, const td_mma_parts *parts)
{
    return capability == 90 && width == WIDTH && weight_bytes(stage, parts) <= MOST_SHARED_BYTES;
}

cudaError_t td_wgmma_run(cudaStream_t stream, const td_stage *stage, int multiprocessors,
                         const td_stage_args *args, const td_mma_parts *parts)
{
    const auto kernel = stage->precision == TD_PRECISION_BF16 ? resident_stage<TD_PRECISION_BF16>
                                                              : resident_stage<TD_PRECISION_FP16>;
    TD_CUDA_TRY(cudaFuncSetAttribute((const void *)kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     MOST_SHARED_BYTES));
    const unsigned blocks = (unsigned)TD_MIN(TD_CEIL_DIV(args->rows, WARPGROUP_ROWS), multiprocessors);
    return td_launch_grid(kernel, blocks, BLOCK_THREADS, weight_bytes(stage, parts), stream, *stage, *args,
                          *parts);
}
