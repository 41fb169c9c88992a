#include "src/cuda/stage.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/network/stage_cuda.h"
#include "src/cuda/lane.h"

typedef struct {
    td_stage stage;       /* its arrays are in `arrays` */
    float *arrays;        /* device memory */
    int fused_width;      /* 0 if it cannot be fused */
    td_substeps substeps; /* if fused_width is 0 */
} gpu_stage;

enum { ARRAY_GRAIN = TD_ARENA_ALIGNMENT / sizeof(float) };

/* Where a layer's arrays start, in floats. */
typedef struct {
    size_t weight, bias, scale, shift, end;
} layer_offsets;

static layer_offsets place_layer(const td_layer *layer, int fused_width, size_t start)
{
    const size_t stride = fused_width ? fused_width : TD_PADDED(layer->width);
    const size_t vector = TD_ROUND_UP(stride, ARRAY_GRAIN);
    const size_t bias = start + (size_t)layer->depth * stride / (fused_width ? 2 : 1);
    return (layer_offsets){start, bias, bias + vector, bias + 2 * vector, bias + 3 * vector};
}

static void pack_layer(const gpu_stage *self, const td_layer *layer, layer_offsets at, float *arrays)
{
    const size_t row_bytes = (size_t)TD_PADDED(layer->width) * sizeof(float);
    if (self->fused_width)
        td_mma_pack(self->stage.precision, layer, self->fused_width, arrays + at.weight);
    else if (layer->depth > 0)
        memcpy(arrays + at.weight, layer->weight, (size_t)layer->depth * row_bytes);
    memcpy(arrays + at.bias, layer->bias, row_bytes);
    if (layer->scale) {
        memcpy(arrays + at.scale, layer->scale, row_bytes);
        memcpy(arrays + at.shift, layer->shift, row_bytes);
    }
}

static td_code move_arrays_to_device(td_device *device, gpu_stage *self, td_error *error)
{
    td_layer *layers = self->stage.layers;
    const int count = self->stage.layer_count;
    layer_offsets offsets[TD_MAX_STAGE_LAYERS];
    size_t floats = 0;
    for (int i = 0; i < count; floats = offsets[i++].end)
        offsets[i] = place_layer(&layers[i], self->fused_width, floats);

    float *packed = calloc(TD_MAX(floats, 1), sizeof *packed);
    if (!packed)
        return td_fail_memory(error);
    for (int i = 0; i < count; i++)
        pack_layer(self, &layers[i], offsets[i], packed);
    void *kept = NULL;
    const td_code code = td_gpu_keep(device, packed, floats * sizeof *packed, &kept, error);
    free(packed);
    TD_TRY(code);

    self->arrays = kept;
    for (int i = 0; i < count; i++) {
        layers[i].weight = self->arrays + offsets[i].weight;
        layers[i].bias = self->arrays + offsets[i].bias;
        layers[i].scale = layers[i].scale ? self->arrays + offsets[i].scale : NULL;
        layers[i].shift = layers[i].shift ? self->arrays + offsets[i].shift : NULL;
    }
    return TD_OK;
}

td_code td_gpu_stage_load(td_device *device, const td_stage *stage, void **loaded, td_error *error)
{
    *loaded = NULL;
    TD_TRY(td_gpu_select(device, error));
    int fused_width = 0;
    TD_TRY(td_gpu_check(device, td_mma_plan(stage, &fused_width), "load a fused stage", error));
    gpu_stage *self = calloc(1, sizeof *self);
    if (!self)
        return td_fail_memory(error);
    /* Entries past the counts may be unset, and the whole struct becomes a kernel's argument. */
    self->stage.precision = stage->precision;
    self->stage.term_count = stage->term_count;
    self->stage.layer_count = stage->layer_count;
    memcpy(self->stage.terms, stage->terms, (size_t)stage->term_count * sizeof *stage->terms);
    memcpy(self->stage.layers, stage->layers, (size_t)stage->layer_count * sizeof *stage->layers);
    self->fused_width = fused_width;
    const td_gpu *gpu = (const td_gpu *)device;
    self->substeps = td_cublas_plan(stage, gpu->multiprocessors, gpu->capability / 10);

    const td_code code = move_arrays_to_device(device, self, error);
    if (code == TD_OK)
        *loaded = self;
    else
        free(self);
    return code;
}

void td_gpu_stage_free(td_device *device, void *loaded)
{
    if (loaded)
        td_gpu_discard(device, ((gpu_stage *)loaded)->arrays);
    free(loaded);
}

static void run_fused(td_lane *lane, const gpu_stage *self, const td_stage_args *args,
                      const td_mma_parts *parts)
{
    td_gpu_lane *gpu = args->rows > 0 ? td_gpu_begin(lane) : NULL;
    if (!gpu)
        return;
    const td_gpu *card = (const td_gpu *)lane->device;
    const cudaError_t status =
        td_wgmma_fits(card->capability, &self->stage, self->fused_width, parts)
            ? td_wgmma_run(gpu->stream, &self->stage, card->multiprocessors, args, parts)
            : td_mma_run(gpu->stream, &self->stage, self->fused_width, args, parts);
    td_gpu_succeeded(gpu, status, "run a fused stage");
}

bool td_gpu_stage_can_project(const void *loaded, const void *projection)
{
    const gpu_stage *self = loaded, *next = projection;
    return self->fused_width && self->fused_width == next->fused_width;
}

void td_gpu_stage_project(td_lane *lane, const void *loaded, const td_stage_args *args,
                          const td_projections *projections)
{
    td_mma_parts parts = {.count = TD_COUNT(parts.weights)};
    for (int i = 0; i < parts.count; i++) {
        const td_layer *layer = ((const gpu_stage *)projections->loaded[i])->stage.layers;
        parts.width = layer->width;
        parts.weights[i] = layer->weight;
        parts.outputs[i] = projections->outputs[i];
    }
    run_fused(lane, loaded, args, &parts);
}

void td_gpu_stage_run(td_lane *lane, const void *loaded, const td_stage_args *args)
{
    const gpu_stage *self = loaded;
    if (self->fused_width) {
        run_fused(lane, self, args, &(td_mma_parts){0});
        return;
    }
    td_gpu_lane *gpu = args->rows > 0 ? td_gpu_begin(lane) : NULL;
    if (!gpu)
        return;
    const td_substeps plan = self->substeps;
    float *workspace = td_gpu_workspace(gpu, (plan.operand_floats + plan.sum_floats) * sizeof *workspace);
    if (workspace)
        td_gpu_succeeded(gpu, td_cublas_run(gpu->stream, gpu->blas, &self->stage, plan, args, workspace),
                         "run a stage through cuBLAS");
}

/* Only BF16 rows are packed. FP16 would overflow where FP32 does not. */
bool td_gpu_stage_can_pack(const void *loaded)
{
    const gpu_stage *self = loaded;
    return self->fused_width && self->stage.precision == TD_PRECISION_BF16;
}
