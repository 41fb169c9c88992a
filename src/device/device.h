/* The table that model kinds are written against. The CPU fills it in, and so does the CUDA module. */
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
    int lanes;             /* batches worth having in flight at once */
    int64_t batch_rows;    /* a batch with more rows runs in parts; one event is never cut */
    char pci_bus_id[32];   /* "0000:3B:00.0"; empty on the CPU */
    size_t memory_bytes;   /* free on a GPU when it was opened; on the CPU, td_host_memory then */
    td_budget memory;      /* pays for all device memory. Its limit may be set before the device is used */
    td_budget lasting;     /* counts the part of that which is not scratch */
    /* Host memory that `pin` has pinned, or none. Set it before any lane uses that memory. */
    const char *pinned;
    size_t pinned_bytes;
} td_device;

enum {
    TD_GPU_BATCH_ROWS = 1 << 20
}; /* fills the largest card, and keeps a lane of a D=128 network near 1.3 GB */

typedef enum { TD_NO_SHORTAGE, TD_OVER_BUDGET, TD_OUT_OF_MEMORY } td_shortage;

/* An ordered queue of work with its own scratch memory, for one thread at a time. The first failure is kept
 * in `error`, and makes every later call do nothing until `reset`; so a kind needs to check only at `wait`.
 */
typedef struct {
    td_device *device;
    td_error error;
    td_shortage shortage; /* if that is what the error is */
    size_t demand;        /* bytes of device memory that this batch has asked for, given or not */
} td_lane;

/* The source's and the target's node parts of one value: two loaded stages that each multiply it by one
 * matrix, and do no more. */
typedef struct {
    const void *loaded[2];
    float *outputs[2]; /* may be what the `output` of the stage that makes the value may be, or that output */
} td_projections;

/* "Device memory" must not be read or written by the host. Zero sizes and counts are valid everywhere. */
struct td_device_ops {
    void (*close)(td_device *device);
    td_code (*lane_open)(td_device *device, td_lane **lane, td_error *error);
    void (*lane_close)(td_lane *lane);

    /* Copies host bytes into device memory that lasts until `discard`, which accepts NULL. */
    td_code (*keep)(td_device *device, const void *host, size_t bytes, void **kept, td_error *error);
    void (*discard)(td_device *device, void *kept);
    /* Copies them back. */
    td_code (*recall)(td_device *device, void *host, const void *kept, size_t bytes, td_error *error);

    /* Pins whole pages of host memory for every GPU, until `unpin`. Both are NULL on the CPU. */
    td_code (*pin)(td_device *device, void *host, size_t bytes, td_error *error);
    void (*unpin)(td_device *device, void *host);

    /* Device memory that lasts until `reset`, aligned to 256 bytes. NULL after a failure. */
    void *(*scratch)(td_lane *lane, size_t bytes);
    /* Host memory that lasts until `reset`. NULL after a failure. */
    void *(*host_scratch)(td_lane *lane, size_t bytes);
    /* Ends a batch: drops downloads not waited for, takes back all scratch, and clears the error. */
    void (*reset)(td_lane *lane);
    /* Between batches: frees the memory that the lane keeps for its next one. */
    void (*trim)(td_lane *lane);

    /* `host` may be changed as soon as this returns; unless it is in the device's `pinned`, which is read in
     * place at any time up to the next `wait` or `reset`. */
    void (*upload)(td_lane *lane, void *device, const void *host, size_t bytes);
    /* `host` is filled by the time that `wait` returns. */
    void (*download)(td_lane *lane, void *host, const void *device, size_t bytes);
    void (*fill)(td_lane *lane, void *device, int byte, size_t bytes);
    td_code (*wait)(td_lane *lane);

    /* Runs a kernel of kernels/list.h on items 0 to count - 1, in any order. `args` is copied. */
    void (*launch)(td_lane *lane, td_kernel kernel, const void *args, int64_t count);
    /* Replaces each value by the sum of those before it. */
    void (*scan)(td_lane *lane, int32_t *values, int32_t count);
    /* Stable sort of rows by a key below `key_count`: those with key k are order[offsets[k]] up to, but not
     * including, order[offsets[k + 1]]. `offsets` has key_count + 1 entries. */
    void (*group)(td_lane *lane, const int32_t *keys, int32_t count, int32_t key_count, int32_t *offsets,
                  int32_t *order);
    /* The same by a wide key. Kinds use it through src/device/sort.h. */
    void (*sort)(td_lane *lane, const td_sort_args *sort);

    /* A network stage, with its weights copied and laid out as the device likes. `stage_free` accepts NULL.
     */
    td_code (*stage_load)(td_device *device, const td_stage *stage, void **loaded, td_error *error);
    void (*stage_free)(td_device *device, void *loaded);
    void (*stage_run)(td_lane *lane, const void *loaded, const td_stage_args *args);
    /* Whether the stage can be run with `packs`. NULL on a device where none can. */
    bool (*stage_can_pack)(const void *loaded);
    /* Runs a stage with no residual and then the projections of its result, which is not read back. Both are
     * NULL on a device that never can. */
    bool (*stage_can_project)(const void *loaded, const void *projection);
    void (*stage_project)(td_lane *lane, const void *loaded, const td_stage_args *args,
                          const td_projections *projections);

    /* For profiles; NULL on a device that has done its work by the time that a call returns. A mark is the
     * moment when the work queued before it ends, or NULL after a failure. `ms_between` waits for two and
     * frees them. */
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

/* For devices: pays for memory that outlasts a batch, and takes the payment back. */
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

/* For devices, at the end of `reset`. */
static inline void td_lane_clear(td_lane *lane)
{
    lane->error.code = TD_OK;
    lane->shortage = TD_NO_SHORTAGE;
    lane->demand = 0;
}

/* The most scratch that one batch could have, with the device to itself. */
static inline size_t td_device_room(const td_device *device)
{
    return (device->memory.limit ? device->memory.limit : SIZE_MAX) - td_budget_used(&device->lasting);
}

static inline td_code td_lane_open(td_device *device, td_lane **lane, td_error *error)
{
    return device->ops->lane_open(device, lane, error);
}

/* Accepts NULL. */
static inline void td_lane_close(td_lane *lane)
{
    if (lane)
        lane->device->ops->lane_close(lane);
}

/* Points `pointer` at device scratch for `count` elements. */
#define TD_SCRATCH(lane, pointer, count)                                                                     \
    ((pointer) = (lane)->device->ops->scratch(lane, (size_t)(count) * sizeof *(pointer)))
#define TD_HOST_SCRATCH(lane, pointer, count)                                                                \
    ((pointer) = (lane)->device->ops->host_scratch(lane, (size_t)(count) * sizeof *(pointer)))

/* A copy in device scratch. */
static inline void *td_send(td_lane *lane, const void *host, size_t bytes)
{
    void *copy = lane->device->ops->scratch(lane, bytes);
    lane->device->ops->upload(lane, copy, host, bytes);
    return copy;
}

#define TD_SEND(lane, host, count) td_send(lane, host, (size_t)(count) * sizeof *(host))

/* Device scratch with every byte set. */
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
