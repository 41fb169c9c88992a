/* The fused stage for any GPU. Each warp has one tile, and reads the weights through the L1 cache. */
#include "kernels/network/tile.cuh"

/* For each group of inputs and each group of outputs, each thread gets the operands of two products. */
void td_mma_pack(td_precision precision, const td_layer *layer, int width, void *packed)
{
    const int64_t stride = TD_PADDED(layer->width);
    uint32_t *to = (uint32_t *)packed;
    for (int inputs = 0; inputs < layer->depth; inputs += GROUP)
        for (int outputs = 0; outputs < width; outputs += GROUP)
            for (int word = 0; word < TD_ELEMENTS * 4; word++) {
                const int element = word / 4, product = word / 2 % 2, pair = word % 2, quad = element / QUAD;
                const int input = inputs + 4 * (element % QUAD) + 2 * pair;
                const int output = outputs + 4 * (quad / 2) + 2 * product + quad % 2;
                *to++ = output < stride ? round_pair(precision, layer->weight[input * stride + output],
                                                     layer->weight[(input + 1) * stride + output])
                                        : 0;
            }
}

TD_INLINE float4 load_from_rows(const float4 *from)
{
    return td_load_once(from);
}

template <td_precision precision, int groups> struct cached_weights {
    const uint4 *own; /* this thread's share of the next product */

    TD_MEMBER cached_weights at(const float *matrix) const
    {
        return {(const uint4 *)matrix + td_element_index()};
    }

    TD_MEMBER cached_weights multiply(tile_share<groups> &sums, const operand_share<groups> &operands,
                                      int present) const
    {
        constexpr auto mma = precision == TD_PRECISION_BF16 ? td_mma_bf16 : td_mma_fp16;
        UNROLLED (input, groups) {
            if (input >= present)
                break;
            const uint4 a = operand_of(operands, input);
            UNROLLED (output, groups) {
                const uint4 b = __ldg(own + (input * groups + output) * TD_ELEMENTS);
                float4 &upper = sums[0][output], &lower = sums[1][output];
                mma(upper.x, upper.y, lower.x, lower.y, a, {b.x, b.y});
                mma(upper.z, upper.w, lower.z, lower.w, a, {b.z, b.w});
            }
        }
        return {own + (ptrdiff_t)present * groups * TD_ELEMENTS};
    }
};

/* The most blocks on a multiprocessor that leave a thread enough registers not to spill: 168 at the
 * widest. */
template <int groups> constexpr int resident_blocks = groups == 8 ? 3 : groups == 4 ? 4 : 6;

template <td_precision precision, int groups>
static __global__ void __launch_bounds__(TD_BLOCK_THREADS, resident_blocks<groups>)
    fused_stage(const __grid_constant__ td_stage stage, const __grid_constant__ td_stage_args args,
                const __grid_constant__ td_mma_parts parts)
{
    if (td_warp_number() * TILE_ROWS < args.rows)
        run_tile<precision, groups>(stage, args, parts, (int32_t)td_warp_number() * TILE_ROWS,
                                    cached_weights<precision, groups>{});
}

template <td_precision precision> static auto kernel_of_width(int width)
{
    return width == 32   ? fused_stage<precision, 2>
           : width == 64 ? fused_stage<precision, 4>
                         : fused_stage<precision, 8>;
}

static auto kernel_for(td_precision precision, int width)
{
    return precision == TD_PRECISION_BF16 ? kernel_of_width<TD_PRECISION_BF16>(width)
                                          : kernel_of_width<TD_PRECISION_FP16>(width);
}

cudaError_t td_mma_plan(const td_stage *stage, int *width)
{
    *width = td_fused_width(stage);
    if (*width == 0 || stage->precision != TD_PRECISION_BF16)
        return cudaSuccess;
    /* What counts is the architecture that the code was built for, which may be older than the card. */
    cudaFuncAttributes built;
    TD_CUDA_TRY(cudaFuncGetAttributes(&built, (const void *)kernel_for(stage->precision, *width)));
    if (built.ptxVersion < 80)
        *width = 0;
    return cudaSuccess;
}

cudaError_t td_mma_run(cudaStream_t stream, const td_stage *stage, int width, const td_stage_args *args,
                       const td_mma_parts *parts)
{
    return td_launch(kernel_for(stage->precision, width), TD_CEIL_DIV(args->rows, TILE_ROWS) * TD_ELEMENTS,
                     stream, *stage, *args, *parts);
}
