#include "src/cuda/device.h"

#include <stdlib.h>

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

/* Copies on the default stream, and waits. Lanes' streams do not wait for that one, and even cudaMemcpy may
 * return before a copy to the GPU is complete. */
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

td_code td_gpu_recall(td_device *device, void *host, const void *kept, size_t bytes, td_error *error)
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

td_code td_gpu_pin(td_device *device, void *host, size_t bytes, td_error *error)
{
    TD_TRY(td_gpu_select(device, error));
    return td_gpu_check(device, cudaHostRegister(host, bytes, cudaHostRegisterPortable), "pin memory", error);
}

void td_gpu_unpin(td_device *device, void *host)
{
    td_error ignored;
    if (td_gpu_select(device, &ignored) == TD_OK)
        td_gpu_check(device, cudaHostUnregister(host), "unpin memory", &ignored);
}
