#include "src/cuda/lane.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/cuda_kernels.h"
#include "kernels/cuda_sort.h"
#include "kernels/network/stage_cuda.h"

/* A download into pageable memory, which a GPU cannot write to asynchronously. It goes to pinned memory
 * first, and the lane's next wait copies it on. */
typedef struct td_download {
    STAILQ_ENTRY(td_download) link;
    void *host;
    const char *device;
    size_t bytes;
    char *staged; /* its place in pinned memory; NULL until the copy is queued */
} td_download;

/* Also clears CUDA's last error if memory ran out. The arena may go on with a smaller block, and the next
 * launch must not then report this failure. */
static bool was_allocated(cudaError_t status)
{
    if (status == cudaErrorMemoryAllocation)
        cudaGetLastError();
    return status == cudaSuccess;
}

static void *acquire_memory(size_t bytes)
{
    void *block = NULL;
    return was_allocated(cudaMalloc(&block, bytes)) ? block : NULL;
}

static void release_memory(void *block, size_t bytes)
{
    (void)bytes;
    cudaFree(block);
}

static void *acquire_pinned(size_t bytes)
{
    void *block = NULL;
    return was_allocated(cudaMallocHost(&block, bytes)) ? block : NULL;
}

static void release_pinned(void *block, size_t bytes)
{
    (void)bytes;
    cudaFreeHost(block);
}

bool td_gpu_succeeded(td_gpu_lane *self, cudaError_t status, const char *action)
{
    if (status == cudaErrorMemoryAllocation)
        self->base.shortage = TD_OUT_OF_MEMORY;
    return td_gpu_check(self->base.device, status, action, &self->base.error) == TD_OK;
}

static bool is_usable(td_lane *lane)
{
    return !lane->error.code && td_gpu_select(lane->device, &lane->error) == TD_OK;
}

/* Whether one of the arena's allocations starts at `address`. One copy must not span two, even if they
 * touch. */
static bool starts_block(const td_arena *arena, const char *address)
{
    for (int i = 0; i < arena->block_count; i++)
        if (arena->blocks[i].base == address)
            return true;
    return false;
}

/* Finds the later downloads that continue `first` in the GPU's memory, and returns the bytes of them all. If
 * `staged` is not NULL, each is given its place in that. */
static size_t join_downloads(const td_gpu_lane *self, td_download *first, char *staged)
{
    size_t bytes = 0;
    for (td_download *next = first; next; next = STAILQ_NEXT(next, link)) {
        if (next->staged || next->device != first->device + bytes ||
            (bytes > 0 && starts_block(&self->memory, next->device)))
            continue;
        next->staged = staged ? staged + bytes : NULL;
        bytes += next->bytes;
    }
    return bytes;
}

/* Downloads are held until other work comes, so that a batch takes one copy for each column, and not one for
 * each column of each event. */
static void queue_held_downloads(td_gpu_lane *self)
{
    for (td_download *first = self->held; first; first = STAILQ_NEXT(first, link)) {
        char *staged =
            first->staged ? NULL : td_gpu_host_scratch(&self->base, join_downloads(self, first, NULL));
        if (!staged)
            continue;
        const size_t bytes = join_downloads(self, first, staged);
        td_gpu_succeeded(self,
                         cudaMemcpyAsync(staged, first->device, bytes, cudaMemcpyDeviceToHost, self->stream),
                         "download");
    }
    self->held = NULL;
}

td_gpu_lane *td_gpu_begin(td_lane *lane)
{
    if (!is_usable(lane))
        return NULL;
    td_gpu_lane *self = (td_gpu_lane *)lane;
    self->busy = true;
    queue_held_downloads(self);
    return lane->error.code ? NULL : self;
}

/* Waits for the stream. It sleeps on an event, because cudaStreamSynchronize would spin. */
static td_code drain(td_gpu_lane *self, td_error *error)
{
    TD_TRY(td_gpu_select(self->base.device, error));
    if (!self->busy)
        return TD_OK;
    self->busy = false;
    cudaError_t status = cudaEventRecord(self->drained, self->stream);
    if (status == cudaSuccess)
        status = cudaEventSynchronize(self->drained);
    return td_gpu_check(self->base.device, status, "finish a batch", error);
}

/* With a workspace of its own, cuBLAS allocates nothing and gives the same bits on every stream. The sizes
 * are the ones that its manual recommends. */
static bool open_blas(td_gpu_lane *self)
{
    const size_t bytes = (size_t)(((const td_gpu *)self->base.device)->capability >= 90 ? 32 : 4) << 20;
    if (td_gpu_allocate(self->base.device, bytes, "start cuBLAS", &self->blas_workspace, &self->base.error))
        return false;
    cublasStatus_t status = cublasCreate(&self->blas);
    if (status == CUBLAS_STATUS_SUCCESS)
        status = cublasSetStream(self->blas, self->stream);
    if (status == CUBLAS_STATUS_SUCCESS) /* last, because setting the stream undoes it */
        status = cublasSetWorkspace(self->blas, self->blas_workspace, bytes);
    return td_gpu_succeeded(self, td_cublas_error(status), "start cuBLAS");
}

td_code td_gpu_lane_open(td_device *device, td_lane **lane, td_error *error)
{
    TD_TRY(td_gpu_select(device, error));
    td_gpu_lane *self = malloc(sizeof *self);
    if (!self)
        return td_fail_memory(error);
    *self = (td_gpu_lane){
        .base.device = device,
        .memory = {acquire_memory, release_memory, &device->memory},
        .pinned = {acquire_pinned, release_pinned},
        .downloads = STAILQ_HEAD_INITIALIZER(self->downloads),
    };
    const unsigned sleeping = cudaEventBlockingSync | cudaEventDisableTiming;
    if (td_gpu_succeeded(self, cudaStreamCreateWithFlags(&self->stream, cudaStreamNonBlocking),
                         "make a stream") &&
        td_gpu_succeeded(self, cudaEventCreateWithFlags(&self->drained, sleeping), "make an event") &&
        open_blas(self)) {
        *lane = &self->base;
        return TD_OK;
    }
    *error = self->base.error;
    td_gpu_lane_close(&self->base);
    return error->code;
}

static void release_workspace(td_gpu_lane *self)
{
    cudaFree(self->workspace);
    td_budget_give(&self->base.device->memory, self->workspace_bytes);
    self->workspace = NULL;
    self->workspace_bytes = 0;
}

static void release_all_scratch(td_gpu_lane *self)
{
    td_arena_clear(&self->memory);
    td_arena_clear(&self->pinned);
    release_workspace(self);
}

void td_gpu_lane_close(td_lane *lane)
{
    td_gpu_lane *self = (td_gpu_lane *)lane;
    drain(self, &lane->error);
    release_all_scratch(self);
    if (self->blas)
        cublasDestroy(self->blas);
    td_gpu_discard(lane->device, self->blas_workspace);
    if (self->drained)
        cudaEventDestroy(self->drained);
    if (self->stream)
        cudaStreamDestroy(self->stream);
    free(self);
}

void td_gpu_reset(td_lane *lane)
{
    td_gpu_lane *self = (td_gpu_lane *)lane;
    td_error reported_by_next_batch;
    drain(self, &reported_by_next_batch); /* abandoned copies may still be using the pinned memory */
    STAILQ_INIT(&self->downloads);
    self->held = NULL;
    if (lane->error.code == TD_RESOURCE_EXHAUSTED) /* the other lanes are short of memory too */
        release_all_scratch(self);
    td_arena_reset(&self->memory);
    td_arena_reset(&self->pinned);
    td_lane_clear(lane);
}

void td_gpu_hold(td_lane *lane)
{
    td_arena_hold(&((td_gpu_lane *)lane)->memory);
    lane->held_demand = lane->demand;
}

/* The stream runs in order, so device memory is safe to use again. Pinned memory is not, as the host would
 * write it while an upload may still read it; so that is kept until the reset. */
void td_gpu_recycle(td_lane *lane)
{
    td_arena_recycle(&((td_gpu_lane *)lane)->memory);
    lane->demand = lane->error.code ? lane->demand : lane->held_demand;
}

void td_gpu_trim(td_lane *lane)
{
    td_error reported_by_next_batch;
    if (td_gpu_select(lane->device, &reported_by_next_batch) == TD_OK)
        release_all_scratch((td_gpu_lane *)lane);
}

/* Sets the lane's error after an allocation has failed. */
static void report_shortage(td_gpu_lane *self, bool over_budget, const char *action)
{
    const cudaError_t status = cudaGetLastError(); /* a GPU that has crashed also refuses to allocate */
    td_gpu_succeeded(self, status ? status : cudaErrorMemoryAllocation, action);
    if (self->base.shortage && over_budget)
        self->base.shortage = TD_OVER_BUDGET;
}

static void *take(td_lane *lane, td_arena *arena, size_t bytes, const char *action)
{
    if (!is_usable(lane))
        return NULL;
    void *memory = td_arena_take(arena, bytes);
    if (!memory)
        report_shortage((td_gpu_lane *)lane, arena->over_budget, action);
    return memory;
}

void *td_gpu_scratch(td_lane *lane, size_t bytes)
{
    lane->demand += bytes;
    return take(lane, &((td_gpu_lane *)lane)->memory, bytes, "allocate GPU memory");
}

void *td_gpu_host_scratch(td_lane *lane, size_t bytes)
{
    return take(lane, &((td_gpu_lane *)lane)->pinned, bytes, "allocate pinned memory");
}

void *td_gpu_workspace(td_gpu_lane *self, size_t bytes)
{
    if (self->workspace && bytes <= self->workspace_bytes)
        return self->workspace;
    if (drain(self, &self->base.error) != TD_OK)
        return NULL;
    self->busy = true;
    release_workspace(self);
    /* An eighth more, in whole MiB, so that it seldom grows. */
    bytes = TD_ROUND_UP(bytes + bytes / 8 + 1, 1 << 20);
    void *grown = NULL;
    const bool paid = td_budget_take(&self->base.device->memory, bytes);
    if (!paid || !was_allocated(cudaMalloc(&grown, bytes))) {
        td_budget_give(&self->base.device->memory, paid ? bytes : 0);
        self->base.demand += bytes;
        report_shortage(self, !paid, "allocate GPU memory");
        return NULL;
    }
    self->workspace = grown;
    self->workspace_bytes = bytes;
    /* A cuBLAS substep multiplies rows that it never wrote, which compute-sanitizer would report unless they
     * are set. */
    td_gpu_fill(&self->base, grown, 0, bytes);
    return self->base.error.code ? NULL : grown;
}

/* Pinned memory with these bytes in it: their own if it is pinned, or else a copy. NULL after a failure. */
static const void *pinned_source(td_lane *lane, const void *host, size_t bytes)
{
    if ((uintptr_t)host - (uintptr_t)lane->device->pinned < lane->device->pinned_bytes)
        return host;
    void *staged = td_gpu_host_scratch(lane, bytes);
    return staged ? memcpy(staged, host, bytes) : NULL;
}

void td_gpu_upload(td_lane *lane, void *device, const void *host, size_t bytes)
{
    td_gpu_lane *self = bytes > 0 ? td_gpu_begin(lane) : NULL;
    const void *source = self ? pinned_source(lane, host, bytes) : NULL;
    if (source)
        td_gpu_succeeded(self, cudaMemcpyAsync(device, source, bytes, cudaMemcpyHostToDevice, self->stream),
                         "upload");
}

static bool is_pinned(const td_gpu_lane *self, const void *host)
{
    for (int i = 0; i < self->pinned.block_count; i++)
        if ((uintptr_t)host - (uintptr_t)self->pinned.blocks[i].base < self->pinned.blocks[i].size)
            return true;
    return false;
}

void td_gpu_download(td_lane *lane, void *host, const void *device, size_t bytes)
{
    td_gpu_lane *self = (td_gpu_lane *)lane;
    if (bytes == 0)
        return;
    if (is_pinned(self, host)) {
        if (td_gpu_begin(lane))
            td_gpu_succeeded(self, cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, self->stream),
                             "download");
        return;
    }
    td_download *download = td_gpu_host_scratch(lane, sizeof *download);
    if (!download)
        return;
    *download = (td_download){.host = host, .device = device, .bytes = bytes};
    STAILQ_INSERT_TAIL(&self->downloads, download, link);
    self->held = self->held ? self->held : download;
}

void td_gpu_fill(td_lane *lane, void *device, int byte, size_t bytes)
{
    td_gpu_lane *self = bytes > 0 ? td_gpu_begin(lane) : NULL;
    if (self)
        td_gpu_succeeded(self, cudaMemsetAsync(device, byte, bytes, self->stream), "fill memory");
}

td_code td_gpu_wait(td_lane *lane)
{
    td_gpu_lane *self = (td_gpu_lane *)lane;
    if (self->held)
        td_gpu_begin(lane);
    TD_TRY(lane->error.code);
    TD_TRY(drain(self, &lane->error));
    for (const td_download *done = STAILQ_FIRST(&self->downloads); done; done = STAILQ_NEXT(done, link))
        memcpy(done->host, done->staged, done->bytes);
    STAILQ_INIT(&self->downloads);
    return TD_OK;
}

void td_gpu_launch(td_lane *lane, td_kernel kernel, const void *args, int64_t count)
{
    td_gpu_lane *self = count > 0 ? td_gpu_begin(lane) : NULL;
    if (self)
        td_gpu_succeeded(self, td_cuda_launch(self->stream, kernel, args, count), "launch a kernel");
}

void td_gpu_scan(td_lane *lane, int32_t *values, int32_t count)
{
    td_gpu_lane *self = count > 0 ? td_gpu_begin(lane) : NULL;
    size_t bytes = 0;
    if (self && td_gpu_succeeded(self, td_cuda_scan(self->stream, NULL, &bytes, values, count), "scan") &&
        td_gpu_workspace(self, bytes))
        td_gpu_succeeded(self, td_cuda_scan(self->stream, self->workspace, &bytes, values, count), "scan");
}

void td_gpu_sort(td_lane *lane, const td_sort_args *sort)
{
    if (sort->rows == 0) {
        if (sort->offsets)
            td_gpu_fill(lane, sort->offsets, 0, ((size_t)sort->last_limit + 1) * sizeof *sort->offsets);
        return;
    }
    td_gpu_lane *self = td_gpu_begin(lane);
    size_t bytes = 0;
    if (self && td_gpu_succeeded(self, td_cuda_sort(self->stream, NULL, &bytes, sort), "sort") &&
        td_gpu_workspace(self, bytes))
        td_gpu_succeeded(self, td_cuda_sort(self->stream, self->workspace, &bytes, sort), "sort");
}

void td_gpu_group(td_lane *lane, const int32_t *keys, int32_t count, int32_t key_count, int32_t *offsets,
                  int32_t *order)
{
    td_sort_args sort = {.rows = count};
    sort.order = order;
    sort.offsets = offsets;
    td_sort_add_key(&sort, (td_sort_key){keys, key_count});
    td_gpu_sort(lane, &sort);
}
