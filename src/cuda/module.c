/* The entry point of the CUDA module: it counts and opens GPUs, and gives each the table of operations. */
#include "config.h"

#include <stdio.h>
#include <stdlib.h>

#include "src/cuda/device.h"
#include "src/cuda/lane.h"
#include "src/cuda/marks.h"
#include "src/cuda/stage.h"

enum {
    LANES = 3,              /* so that one can upload, one compute and one download */
    OLDEST_CAPABILITY = 75, /* sm_75, Turing */
    /* A batch takes as long as its slowest track until the card is full, and it takes this many rows for
     * each multiprocessor to fill it. */
    MULTIPROCESSOR_ROWS = 1 << 14,
};

static void close_device(td_device *device)
{
    pthread_mutex_destroy(&((td_gpu *)device)->lock);
    free(device);
}

static const td_device_ops gpu_ops = {
    .close = close_device,
    .lane_open = td_gpu_lane_open,
    .lane_close = td_gpu_lane_close,
    .keep = td_gpu_keep,
    .discard = td_gpu_discard,
    .recall = td_gpu_recall,
    .pin = td_gpu_pin,
    .unpin = td_gpu_unpin,
    .scratch = td_gpu_scratch,
    .host_scratch = td_gpu_host_scratch,
    .hold = td_gpu_hold,
    .recycle = td_gpu_recycle,
    .reset = td_gpu_reset,
    .trim = td_gpu_trim,
    .upload = td_gpu_upload,
    .download = td_gpu_download,
    .fill = td_gpu_fill,
    .wait = td_gpu_wait,
    .launch = td_gpu_launch,
    .scan = td_gpu_scan,
    .group = td_gpu_group,
    .sort = td_gpu_sort,
    .stage_load = td_gpu_stage_load,
    .stage_free = td_gpu_stage_free,
    .stage_run = td_gpu_stage_run,
    .stage_can_pack = td_gpu_stage_can_pack,
    .stage_can_project = td_gpu_stage_can_project,
    .stage_project = td_gpu_stage_project,
    .mark = td_gpu_mark,
    .ms_between = td_gpu_ms_between,
};

static td_code count_gpus(int *count, td_error *error)
{
    const cudaError_t status = cudaGetDeviceCount(count);
    if (status == cudaSuccess)
        return TD_OK;
    cudaGetLastError();
    *count = 0; /* a failed call leaves it unset */
    if (status == cudaErrorNoDevice)
        return TD_OK;
    const td_code code = status == cudaErrorInsufficientDriver ? TD_NOT_FOUND : TD_INTERNAL;
    return td_fail(error, code, "CUDA %d cannot start: %s", CUDART_VERSION / 1000,
                   cudaGetErrorString(status));
}

static td_code open_gpu(int index, td_device **device, td_error *error)
{
    td_gpu gpu = {.base = {.ops = &gpu_ops, .has_tensor_cores = true, .lanes = LANES}, .index = index};
    snprintf(gpu.base.name, sizeof gpu.base.name, "cuda:%d", index);
    struct cudaDeviceProp card;
    TD_TRY(td_gpu_check(&gpu.base, cudaGetDeviceProperties(&card, index), "query the GPU", error));
    const int capability = 10 * card.major + card.minor;
    if (capability < OLDEST_CAPABILITY)
        return td_fail(error, TD_FAILED_PRECONDITION, "%s (%s) is sm_%d, and the oldest supported is sm_%d",
                       gpu.base.name, card.name, capability, OLDEST_CAPABILITY);
    TD_TRY(td_gpu_select(&gpu.base, error));
    size_t total_bytes = 0;
    TD_TRY(td_gpu_check(&gpu.base, cudaMemGetInfo(&gpu.base.memory_bytes, &total_bytes), "query the GPU",
                        error));
    snprintf(gpu.base.pci_bus_id, sizeof gpu.base.pci_bus_id, "%04X:%02X:%02X.0", card.pciDomainID,
             card.pciBusID, card.pciDeviceID);
    gpu.multiprocessors = card.multiProcessorCount;
    gpu.base.batch_rows = TD_MAX(TD_GPU_BATCH_ROWS, card.multiProcessorCount * MULTIPROCESSOR_ROWS);
    gpu.capability = capability;
    snprintf(gpu.base.description, sizeof gpu.base.description, "%.200s, sm_%d, %zu MiB", card.name,
             capability, card.totalGlobalMem >> 20);

    td_gpu *opened = malloc(sizeof *opened);
    if (!opened)
        return td_fail_memory(error);
    *opened = gpu;
    pthread_mutex_init(&opened->lock, NULL);
    *device = &opened->base;
    return TD_OK;
}

const td_device_module td_cuda_module = {.version = PACKAGE_VERSION, .count = count_gpus, .open = open_gpu};
