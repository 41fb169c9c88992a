#include "src/device/cpu.h"

#include <malloc.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "common/arena.h"
#include "kernels/cpu_kernels.h"
#include "src/device/host_memory.h"
#include "src/device/pool.h"
#include "src/device/radix_sort.h"

enum {
    BATCH_ROWS = 8192, /* events that together overflow the L2 cache are faster one by one */
    MAX_THREADS = 1024,
    CACHE_LINE = 64, /* bytes */
};

typedef struct {
    const char *name;
    const td_cpu_loops *loops;
    const td_cpu_stage_kernels *stage;
    bool has_bf16;
} td_cpu_kernels;

static const td_cpu_kernels baseline_kernels = {"baseline", &td_cpu_loops_baseline, &td_cpu_stage_baseline};
#ifdef __x86_64__
static const td_cpu_kernels avx2_kernels = {"avx2", &td_cpu_loops_avx2, &td_cpu_stage_avx2};
static const td_cpu_kernels avx512_kernels = {"avx512", &td_cpu_loops_avx512, &td_cpu_stage_avx512};
static const td_cpu_kernels avx512bf16_kernels = {"avx512bf16", &td_cpu_loops_avx512,
                                                  &td_cpu_stage_avx512bf16, true};
#endif

typedef struct {
    td_device base;
    const td_cpu_kernels *kernels;
    td_pool *pool;
    int threads;
} cpu_device;

typedef struct {
    td_lane base;
    td_arena arena;
    bool occupies_core; /* from a batch's first scratch until its reset; see td_pool_occupy */
} cpu_lane;

static cpu_device *device_of(const td_lane *lane)
{
    return (cpu_device *)lane->device;
}

static const td_cpu_kernels *supported_kernels(size_t index)
{
    const td_cpu_kernels *supported[4];
    size_t count = 0;
#ifdef __x86_64__
    /* These also check that the operating system saves the registers. */
    const bool avx2 =
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                        __builtin_cpu_supports("avx512vl");
    if (avx512 && __builtin_cpu_supports("avx512bf16"))
        supported[count++] = &avx512bf16_kernels;
    if (avx512)
        supported[count++] = &avx512_kernels;
    if (avx2)
        supported[count++] = &avx2_kernels;
#endif
    supported[count++] = &baseline_kernels;
    return index < count ? supported[index] : NULL;
}

const char *td_cpu_instruction_set(size_t index)
{
    const td_cpu_kernels *kernels = supported_kernels(index);
    return kernels ? kernels->name : NULL;
}

static void *map_pages(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    madvise(pages, bytes, MADV_HUGEPAGE); /* gathers from a large graph would otherwise miss the TLB */
    return pages;
}

static void unmap_pages(void *pages, size_t bytes)
{
    munmap(pages, bytes);
}

static td_code lane_open(td_device *device, td_lane **lane, td_error *error)
{
    cpu_lane *opened = malloc(sizeof *opened);
    if (!opened)
        return td_fail_memory(error);
    *opened = (cpu_lane){.base.device = device, .arena = {map_pages, unmap_pages, &device->memory}};
    *lane = &opened->base;
    return TD_OK;
}

static void set_occupied(td_lane *lane, bool occupied)
{
    cpu_lane *self = (cpu_lane *)lane;
    if (self->occupies_core != occupied)
        td_pool_occupy(device_of(lane)->pool, occupied ? 1 : -1);
    self->occupies_core = occupied;
}

static void trim(td_lane *lane)
{
    td_arena_clear(&((cpu_lane *)lane)->arena);
}

static void reset(td_lane *lane)
{
    set_occupied(lane, false);
    if (lane->shortage) /* the other lanes are short of memory too */
        trim(lane);
    td_arena_reset(&((cpu_lane *)lane)->arena);
    td_lane_clear(lane);
}

static void hold(td_lane *lane)
{
    td_arena_hold(&((cpu_lane *)lane)->arena);
    lane->held_demand = lane->demand;
}

static void recycle(td_lane *lane)
{
    td_arena_recycle(&((cpu_lane *)lane)->arena);
    lane->demand = lane->error.code ? lane->demand : lane->held_demand;
}

static void lane_close(td_lane *lane)
{
    set_occupied(lane, false);
    trim(lane);
    free(lane);
}

static td_code allocate_lasting(td_device *device, size_t bytes, void **memory, td_error *error)
{
    *memory = aligned_alloc(CACHE_LINE, TD_ROUND_UP(TD_MAX(bytes, 1), CACHE_LINE));
    if (!*memory)
        return td_fail_memory(error);
    const td_code code = td_device_charge(device, malloc_usable_size(*memory), error);
    if (code != TD_OK) {
        free(*memory);
        *memory = NULL;
    }
    return code;
}

static td_code keep(td_device *device, const void *host, size_t bytes, void **kept, td_error *error)
{
    TD_TRY(allocate_lasting(device, bytes, kept, error));
    if (bytes > 0)
        memcpy(*kept, host, bytes);
    return TD_OK;
}

static td_code recall(td_device *device, void *host, const void *kept, size_t bytes, td_error *error)
{
    (void)device, (void)error;
    if (bytes > 0)
        memcpy(host, kept, bytes);
    return TD_OK;
}

static void discard(td_device *device, void *kept)
{
    if (kept)
        td_device_refund(device, malloc_usable_size(kept));
    free(kept);
}

static void *scratch(td_lane *lane, size_t bytes)
{
    lane->demand += bytes;
    if (lane->error.code)
        return NULL;
    set_occupied(lane, true);
    td_arena *arena = &((cpu_lane *)lane)->arena;
    void *memory = td_arena_take(arena, bytes);
    if (!memory) {
        lane->shortage = arena->over_budget ? TD_OVER_BUDGET : TD_OUT_OF_MEMORY;
        td_error_set(&lane->error, TD_RESOURCE_EXHAUSTED, "out of memory for %zu more bytes of scratch",
                     bytes);
    }
    return memory;
}

static void copy(td_lane *lane, void *to, const void *from, size_t bytes)
{
    if (!lane->error.code && bytes > 0)
        memcpy(to, from, bytes);
}

static void fill(td_lane *lane, void *to, int byte, size_t bytes)
{
    if (!lane->error.code && bytes > 0)
        memset(to, byte, bytes);
}

static td_code finish(td_lane *lane)
{
    return lane->error.code;
}

static void launch(td_lane *lane, td_kernel kernel, const void *args, int64_t count)
{
    const cpu_device *cpu = device_of(lane);
    if (!lane->error.code)
        td_pool_for(cpu->pool, count, cpu->kernels->loops->grain[kernel], cpu->kernels->loops->run[kernel],
                    args);
}

static void scan(td_lane *lane, int32_t *values, int32_t count)
{
    if (lane->error.code)
        return;
    for (int32_t i = 0, sum = 0; i < count; i++) {
        const int32_t value = values[i];
        values[i] = sum;
        sum += value;
    }
}

static void group(td_lane *lane, const int32_t *keys, int32_t count, int32_t key_count, int32_t *offsets,
                  int32_t *order)
{
    if (lane->error.code)
        return;
    /* Filling a group moves its cursor from its start to its end, which is the next group's offset. */
    int32_t *cursors = offsets + 1;
    memset(offsets, 0, ((size_t)key_count + 1) * sizeof *offsets);
    for (int32_t row = 0; row < count; row++)
        cursors[keys[row]]++;
    scan(lane, cursors, key_count);
    for (int32_t row = 0; row < count; row++)
        order[cursors[keys[row]]++] = row;
}

static void sort(td_lane *lane, const td_sort_args *args)
{
    void *workspace = scratch(lane, td_radix_sort_bytes(args->rows));
    if (workspace)
        td_radix_sort(args, workspace);
}

static td_code stage_load(td_device *device, const td_stage *stage, void **loaded, td_error *error)
{
    const td_cpu_stage_kernels *kernels = ((cpu_device *)device)->kernels->stage;
    TD_TRY(allocate_lasting(device, kernels->packed_bytes(stage), loaded, error));
    kernels->pack(stage, *loaded);
    return TD_OK;
}

static void stage_run(td_lane *lane, const void *loaded, const td_stage_args *args)
{
    const cpu_device *cpu = device_of(lane);
    const td_cpu_stage_kernels *kernels = cpu->kernels->stage;
    td_cpu_stage_call call = {.packed = loaded, .args = args};
    call.workspace = scratch(lane, kernels->workspace_bytes(loaded) * (size_t)cpu->threads);
    if (call.workspace)
        td_pool_for(cpu->pool, args->rows, kernels->grain, kernels->run, &call);
}

static void close_device(td_device *device)
{
    td_pool_free(((cpu_device *)device)->pool);
    free(device);
}

static const td_device_ops cpu_ops = {
    .close = close_device,
    .lane_open = lane_open,
    .lane_close = lane_close,
    .keep = keep,
    .discard = discard,
    .recall = recall,
    .scratch = scratch,
    .host_scratch = scratch,
    .hold = hold,
    .recycle = recycle,
    .reset = reset,
    .trim = trim,
    .upload = copy,
    .download = copy,
    .fill = fill,
    .wait = finish,
    .launch = launch,
    .scan = scan,
    .group = group,
    .sort = sort,
    .stage_load = stage_load,
    .stage_free = discard,
    .stage_run = stage_run,
};

int td_usable_cpus(void)
{
    cpu_set_t usable;
    return sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : MAX_THREADS;
}

td_code td_cpu_open(const char *instruction_set, int threads, td_device **device, td_error *error)
{
    const td_cpu_kernels *kernels = supported_kernels(0);
    for (size_t i = 1; kernels && instruction_set && strcmp(kernels->name, instruction_set) != 0; i++)
        kernels = supported_kernels(i);
    if (!kernels)
        return td_fail(error, TD_INVALID_ARGUMENT, "this CPU has no instruction set '%.60s'; its best is %s",
                       instruction_set, td_cpu_instruction_set(0));
    if (threads < 0 || threads > MAX_THREADS)
        return td_fail(error, TD_INVALID_ARGUMENT, "the number of threads must be from 1 to %d", MAX_THREADS);
    threads = threads ? threads : td_usable_cpus();

    cpu_device *cpu = malloc(sizeof *cpu);
    td_pool *pool = cpu ? td_pool_create(threads) : NULL;
    if (!pool) {
        free(cpu);
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "cannot start %d compute threads", threads);
    }
    *cpu = (cpu_device){
        .base = {.ops = &cpu_ops, .name = "cpu", .is_cpu = true, .lanes = threads, .batch_rows = BATCH_ROWS},
        .kernels = kernels,
        .pool = pool,
        .threads = threads,
    };
    cpu->base.has_cpu_bf16 = kernels->has_bf16;
    cpu->base.memory_bytes = td_host_memory();
    snprintf(cpu->base.description, sizeof cpu->base.description, "%s, %d thread%s", kernels->name, threads,
             threads == 1 ? "" : "s");
    *device = &cpu->base;
    return TD_OK;
}
