/* A device runs kernels, and has memory of its own. Model kinds are written once against this interface,
 * which the CPU (cpu.c) and the CUDA module (src/cuda) both implement.
 *
 * A batch runs on a lane. A kind takes scratch, uploads its inputs, launches kernels, asks for downloads and
 * waits. Its caller then resets the lane. */
#ifndef TD_SRC_DEVICE_DEVICE_H
#define TD_SRC_DEVICE_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/budget.h"
#include "common/error.h"
#include "kernels/list.h"
#include "kernels/network/stage.h"
#include "kernels/sort_args.h"

TD_BEGIN_C

typedef struct td_device_ops td_device_ops;

typedef struct {
    const td_device_ops *ops;
    char name[32];         /* "cpu", "cuda:0" */
    char description[288]; /* the instruction set and threads, or the card */
    bool is_cpu;
    bool has_tensor_cores; /* networks then run in their `gpu_precision` */
    bool has_cpu_bf16;     /* a CPU with BF16 instructions, on which they run in their `cpu_precision` */
    int lanes;             /* the number of batches that are worth running at once */
    int64_t batch_rows;    /* a batch with more rows runs in parts, but an event is never split */
    char pci_bus_id[32];   /* "0000:3B:00.0"; empty on the CPU */
    size_t memory_bytes;   /* a GPU's free memory when it was opened, or the CPU's td_host_memory */
    td_budget memory;      /* all device memory is charged to this; set its limit before any use */
    td_budget lasting;     /* counts the part of `memory` that outlasts a batch, such as weights */
    /* A range of host memory that `pin` has pinned, or NULL. Uploads from it need no copy on the host. Set it
     * before any lane uses that memory. */
    const char *pinned;
    size_t pinned_bytes;
} td_device;

/* The least batch_rows of a GPU. It keeps a lane near 1.3 GB for a network of width 128. */
enum { TD_GPU_BATCH_ROWS = 1 << 20 };

/* Why an allocation failed: the device's budget refused it, or the device itself did. */
typedef enum { TD_NO_SHORTAGE, TD_OVER_BUDGET, TD_OUT_OF_MEMORY } td_shortage;

/* A lane is an ordered queue of work on a device, with its own scratch memory. One thread may use it at a
 * time. Its first failure is kept in `error`, and makes every later call do nothing until `reset`. So a kind
 * needs to check only what `wait` returns. */
typedef struct {
    td_device *device;
    td_error error;
    td_shortage shortage; /* set if the error is a lack of memory */
    size_t demand;        /* bytes of device memory that this batch has asked for, granted or not */
    size_t held_demand;   /* that, when the batch last called `hold` */
} td_lane;

/* Two loaded stages that each only multiply a node's value by one matrix. Their results are the node parts of
 * a later stage, for an edge's source and target: see td_stage_args. */
typedef struct {
    const void *loaded[2];
    float *outputs[2]; /* each may be the projected stage's `output`, or any array that that may be */
} td_projections;

/* The operations of a device. The host must never read or write device memory itself. Zero sizes and counts
 * are valid everywhere. Work on a lane may still be under way when a call returns, until `wait`. */
struct td_device_ops {
    /* Frees the device. Its lanes, and all that it keeps, must have been freed first. */
    void (*close)(td_device *device);
    td_code (*lane_open)(td_device *device, td_lane **lane, td_error *error);
    void (*lane_close)(td_lane *lane);

    /* Copies host bytes into device memory that lasts until `discard`, which accepts NULL. */
    td_code (*keep)(td_device *device, const void *host, size_t bytes, void **kept, td_error *error);
    void (*discard)(td_device *device, void *kept);
    /* Copies bytes that were kept back to the host. */
    td_code (*recall)(td_device *device, void *host, const void *kept, size_t bytes, td_error *error);

    /* Pins whole pages of host memory for every GPU, until `unpin`. Both are NULL on the CPU. */
    td_code (*pin)(td_device *device, void *host, size_t bytes, td_error *error);
    void (*unpin)(td_device *device, void *host);

    /* Uninitialised device memory that lasts until `reset`, aligned to 256 bytes. NULL after a failure. */
    void *(*scratch)(td_lane *lane, size_t bytes);
    /* Host memory that lasts until `reset`. NULL after a failure. */
    void *(*host_scratch)(td_lane *lane, size_t bytes);
    /* `recycle` takes back the scratch, of both sorts, that was taken since `hold`. Work that is already
     * queued may still use it, but no download may be pending. */
    void (*hold)(td_lane *lane);
    void (*recycle)(td_lane *lane);
    /* Ends a batch. It drops the downloads that were not waited for, takes back all scratch, and clears the
     * error. */
    void (*reset)(td_lane *lane);
    /* Frees the memory that the lane keeps for its next batch. Call it only between batches. */
    void (*trim)(td_lane *lane);

    /* Copies to the device. `host` may be changed as soon as this returns, unless it is in the device's
     * `pinned` range. That is read in place, at any time up to the next `wait` or `reset`. */
    void (*upload)(td_lane *lane, void *device, const void *host, size_t bytes);
    /* Copies from the device. `host` is filled by the time that `wait` returns. */
    void (*download)(td_lane *lane, void *host, const void *device, size_t bytes);
    void (*fill)(td_lane *lane, void *device, int byte, size_t bytes);
    /* Blocks until the lane's work is done, and returns the code of its first error. */
    td_code (*wait)(td_lane *lane);

    /* Runs a kernel of kernels/list.h on items 0 to count - 1, in any order. `args` is copied. */
    void (*launch)(td_lane *lane, td_kernel kernel, const void *args, int64_t count);
    /* An exclusive prefix sum: replaces each value by the sum of those before it. */
    void (*scan)(td_lane *lane, int32_t *values, int32_t count);
    /* Sorts rows stably by a key that is below `key_count`. Those with key k are in `order`, from offsets[k]
     * up to offsets[k + 1]. So `offsets` has key_count + 1 entries. */
    void (*group)(td_lane *lane, const int32_t *keys, int32_t count, int32_t key_count, int32_t *offsets,
                  int32_t *order);
    /* Sorts rows stably by a key of up to 64 bits. Kinds use it through src/device/sort.h. */
    void (*sort)(td_lane *lane, const td_sort_args *sort);

    /* Copies a network's stage to the device, with its weights laid out as the device prefers. They last
     * until `stage_free`, which accepts NULL. */
    td_code (*stage_load)(td_device *device, const td_stage *stage, void **loaded, td_error *error);
    void (*stage_free)(td_device *device, void *loaded);
    void (*stage_run)(td_lane *lane, const void *loaded, const td_stage_args *args);
    /* Whether a loaded stage can be run with td_stage_args.packs. This is NULL on a device where none can. */
    bool (*stage_can_pack)(const void *loaded);
    /* `stage_project` runs a stage that has no residual, and projects its result without reading it back from
     * memory. Ask `stage_can_project` first. Both are NULL on a device that never can. */
    bool (*stage_can_project)(const void *loaded, const void *projection);
    void (*stage_project)(td_lane *lane, const void *loaded, const td_stage_args *args,
                          const td_projections *projections);

    /* For profiling. A mark is the moment when the work queued before it ends, or NULL after a failure.
     * `ms_between` waits for two marks, and frees them. Both are NULL on a device whose calls are complete
     * when they return. */
    void *(*mark)(td_lane *lane);
    double (*ms_between)(td_lane *lane, void *start, void *end);
};

/* The one symbol that the CUDA module exports, under the name TD_MODULE_SYMBOL. */
typedef struct {
    const char *version; /* the PACKAGE_VERSION that it was built as */
    td_code (*count)(int *count, td_error *error);
    td_code (*open)(int index, td_device **device, td_error *error);
} td_device_module;

#define TD_MODULE_SYMBOL "td_cuda_module"

/* For a device's own use. td_device_charge counts memory that outlasts a batch against the budget, and fails
 * if there is no room. td_device_refund undoes that. */
static inline td_code td_device_charge(td_device *device, size_t bytes, td_error *error)
{
    if (!td_budget_take(&device->memory, bytes))
        return td_fail(error, TD_RESOURCE_EXHAUSTED,
                       "%s has %zu of its budget of %zu MiB in use, and no room for %zu KiB more",
                       device->name, td_budget_used(&device->memory) >> 20, device->memory.limit >> 20,
                       TD_CEIL_DIV(bytes, 1024));
    td_budget_take(&device->lasting, bytes);
    return TD_OK;
}

static inline void td_device_refund(td_device *device, size_t bytes)
{
    td_budget_give(&device->lasting, bytes);
    td_budget_give(&device->memory, bytes);
}

/* For a device's own use, at the end of its `reset`. */
static inline void td_lane_clear(td_lane *lane)
{
    lane->error.code = TD_OK;
    lane->shortage = TD_NO_SHORTAGE;
    lane->demand = lane->held_demand = 0;
}

/* The most bytes of scratch that one batch could have, if it had the device to itself. */
static inline size_t td_device_room(const td_device *device)
{
    return (device->memory.limit ? device->memory.limit : SIZE_MAX) - td_budget_used(&device->lasting);
}

static inline td_code td_lane_open(td_device *device, td_lane **lane, td_error *error)
{
    return device->ops->lane_open(device, lane, error);
}

/* Frees a lane. It accepts NULL. */
static inline void td_lane_close(td_lane *lane)
{
    if (lane)
        lane->device->ops->lane_close(lane);
}

/* Point `pointer` at scratch for `count` values of its type, on the device or on the host. */
#define TD_SCRATCH(lane, pointer, count)                                                                     \
    ((pointer) = (lane)->device->ops->scratch(lane, (size_t)(count) * sizeof *(pointer)))
#define TD_HOST_SCRATCH(lane, pointer, count)                                                                \
    ((pointer) = (lane)->device->ops->host_scratch(lane, (size_t)(count) * sizeof *(pointer)))

/* Returns a copy of host memory in device scratch. TD_SEND takes a count of values, not of bytes. */
static inline void *td_send(td_lane *lane, const void *host, size_t bytes)
{
    void *copy = lane->device->ops->scratch(lane, bytes);
    lane->device->ops->upload(lane, copy, host, bytes);
    return copy;
}

#define TD_SEND(lane, host, count) td_send(lane, host, (size_t)(count) * sizeof *(host))

/* Returns device scratch with every byte set to `byte`. TD_FILLED takes a count of values, and sets
 * `pointer`. */
static inline void *td_filled(td_lane *lane, int byte, size_t bytes)
{
    void *memory = lane->device->ops->scratch(lane, bytes);
    lane->device->ops->fill(lane, memory, byte, bytes);
    return memory;
}

#define TD_FILLED(lane, pointer, byte, count)                                                                \
    ((pointer) = td_filled(lane, byte, (size_t)(count) * sizeof *(pointer)))

static inline void td_launch(td_lane *lane, td_kernel kernel, const void *args, int64_t count)
{
    lane->device->ops->launch(lane, kernel, args, count);
}

TD_END_C

#endif
