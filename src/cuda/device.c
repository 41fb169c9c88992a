#include "config.h"

#include "src/cuda/device.h"

#include <stdio.h>
#include <stdlib.h>

#include "src/cuda/lane.h"
#include "src/cuda/marks.h"
#include "src/cuda/stage.h"

enum {
    LANES = 3, /* one uploading, one computing and one downloading */
    OLDEST_CAPABILITY = 75,
};

td_code td_gpu_check(const td_device *device, cudaError_t status, const char *action, td_error *error)
{
    if (status == cudaSuccess)
        return TD_OK;
    cudaGetLastError(); /* or this thread's next launch would report it again */
    const td_code code = status == cudaErrorMemoryAllocation ? TD_RESOURCE_EXHAUSTED : TD_INTERNAL;
    return td_fail(error, code, "%s: cannot %s: %s", device->name, action, cudaGetErrorString(status));
}

td_code td_gpu_select(const td_device *device, td_error *error)
{
    return td_gpu_check(device, cudaSetDevice(((const td_gpu *)device)->index), "use the GPU", error);
}

/* CUDA does not say how large an allocation is, and the budget needs to know. */
typedef struct td_gpu_block {
    void *memory;
    size_t bytes;
    LIST_ENTRY(td_gpu_block) link;
} td_gpu_block;

td_code td_gpu_allocate(td_device *device, size_t bytes, const char *action, void **memory, td_error *error)
{
    *memory = NULL;
    TD_TRY(td_gpu_select(device, error));
    TD_TRY(td_device_charge(device, bytes, error));
    td_gpu_block *block = malloc(sizeof *block);
    const td_code code =
        block ? td_gpu_check(device, cudaMalloc(&block->memory, TD_MAX(bytes, 1)), action, error)
              : td_fail_memory(error);
    if (code != TD_OK) {
        td_device_refund(device, bytes);
        free(block);
        return code;
    }
    block->bytes = bytes;
    *memory = block->memory;
    td_gpu *gpu = (td_gpu *)device;
    pthread_mutex_lock(&gpu->lock);
    LIST_INSERT_HEAD(&gpu->lasting, block, link);
    pthread_mutex_unlock(&gpu->lock);
    return TD_OK;
}

/* Even cudaMemcpy may return early, and lanes do not wait for this stream. */
static cudaError_t copy_and_wait(void *to, const void *from, size_t bytes, enum cudaMemcpyKind direction)
{
    const cudaError_t status = bytes > 0 ? cudaMemcpyAsync(to, from, bytes, direction, NULL) : cudaSuccess;
    return status == cudaSuccess ? cudaStreamSynchronize(NULL) : status;
}

td_code td_gpu_keep(td_device *device, const void *host, size_t bytes, void **kept, td_error *error)
{
    TD_TRY(td_gpu_allocate(device, bytes, "store a model", kept, error));
    const cudaError_t status = copy_and_wait(*kept, host, bytes, cudaMemcpyHostToDevice);
    if (status != cudaSuccess) {
        td_gpu_discard(device, *kept);
        *kept = NULL;
    }
    return td_gpu_check(device, status, "store a model", error);
}

static td_code recall(td_device *device, void *host, const void *kept, size_t bytes, td_error *error)
{
    TD_TRY(td_gpu_select(device, error));
    return td_gpu_check(device, copy_and_wait(host, kept, bytes, cudaMemcpyDeviceToHost), "download", error);
}

void td_gpu_discard(td_device *device, void *kept)
{
    if (!kept)
        return;
    td_gpu *gpu = (td_gpu *)device;
    pthread_mutex_lock(&gpu->lock);
    td_gpu_block *block = LIST_FIRST(&gpu->lasting);
    while (block->memory != kept)
        block = LIST_NEXT(block, link);
    LIST_REMOVE(block, link);
    pthread_mutex_unlock(&gpu->lock);

    td_error ignored;
    if (td_gpu_select(device, &ignored) == TD_OK)
        td_gpu_check(device, cudaFree(kept), "free memory", &ignored);
    td_device_refund(device, block->bytes);
    free(block);
}

static td_code pin(td_device *device, void *host, size_t bytes, td_error *error)
{
    TD_TRY(td_gpu_select(device, error));
    return td_gpu_check(device, cudaHostRegister(host, bytes, cudaHostRegisterPortable), "pin memory", error);
}

static void unpin(td_device *device, void *host)
{
    td_error ignored;
    if (td_gpu_select(device, &ignored) == TD_OK)
        td_gpu_check(device, cudaHostUnregister(host), "unpin memory", &ignored);
}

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
    .recall = recall,
    .pin = pin,
    .unpin = unpin,
    .scratch = td_gpu_scratch,
    .host_scratch = td_gpu_host_scratch,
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
    *count = 0; /* it is left unset */
    if (status == cudaErrorNoDevice)
        return TD_OK;
    const td_code code = status == cudaErrorInsufficientDriver ? TD_NOT_FOUND : TD_INTERNAL;
    return td_fail(error, code, "CUDA %d cannot start: %s", CUDART_VERSION / 1000,
                   cudaGetErrorString(status));
}

static td_code open_gpu(int index, td_device **device, td_error *error)
{
    td_gpu gpu = {
        .base = {.ops = &gpu_ops, .has_tensor_cores = true, .lanes = LANES, .batch_rows = TD_GPU_BATCH_ROWS},
        .index = index};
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
    gpu.generation = card.major;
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
