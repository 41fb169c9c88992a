#include "tests/support/counting.h"

#include <stdlib.h>

#include "tests/support/served.h"

enum { MAX_HELD = 64, MAX_PINNED = 4096 };
enum { ROWS_PER_MULTIPROCESSOR = 256 }; /* in a cuBLAS substep */

typedef struct {
    td_stage stage; /* only its shape is used */
    void *loaded;
} counted_stage;

static struct {
    const td_device_ops *cpu;
    td_device_ops ops;
    int64_t cpu_batch_rows, substep_rows;
    gpu_costs costs;
    bool is_busy;
    const char *held_ends[MAX_HELD]; /* of downloads that the next could still join */
    int held_count;
    const void *pinned[MAX_PINNED]; /* where pieces of host scratch start */
    int pinned_count;
    int64_t nodes, edges; /* of the last group, which before a network's stages lists its edges */
} counter;

static void count_work(int64_t *sort_of_work, int64_t amount)
{
    if (amount == 0)
        return;
    ++*sort_of_work;
    counter.is_busy = true;
    counter.held_count = 0;
}

static void *scratch(td_lane *lane, size_t bytes)
{
    counter.costs.scratch_bytes += (int64_t)bytes;
    return counter.cpu->scratch(lane, bytes);
}

static void *host_scratch(td_lane *lane, size_t bytes)
{
    void *memory = counter.cpu->host_scratch(lane, bytes);
    if (counter.pinned_count < MAX_PINNED)
        counter.pinned[counter.pinned_count++] = memory;
    return memory;
}

static void upload(td_lane *lane, void *device, const void *host, size_t bytes)
{
    count_work(&counter.costs.copies, (int64_t)bytes);
    counter.costs.bytes_up += (int64_t)bytes;
    counter.cpu->upload(lane, device, host, bytes);
}

/* A GPU's lane holds downloads to pageable memory until other work comes, and joins those that touch. */
static void count_download(const void *host, const char *device, size_t bytes)
{
    for (int i = 0; i < counter.pinned_count; i++)
        if (counter.pinned[i] == host) {
            count_work(&counter.costs.copies, 1);
            return;
        }
    int stretch = 0;
    while (stretch < counter.held_count && counter.held_ends[stretch] != device)
        stretch++;
    counter.costs.copies += stretch == counter.held_count;
    counter.is_busy = true;
    if (stretch < MAX_HELD) {
        counter.held_ends[stretch] = device + bytes;
        counter.held_count = TD_MAX(counter.held_count, stretch + 1);
    }
}

static void download(td_lane *lane, void *host, const void *device, size_t bytes)
{
    if (bytes > 0)
        count_download(host, device, bytes);
    counter.costs.bytes_down += (int64_t)bytes;
    counter.cpu->download(lane, host, device, bytes);
}

static void fill(td_lane *lane, void *device, int byte, size_t bytes)
{
    count_work(&counter.costs.copies, (int64_t)bytes);
    counter.cpu->fill(lane, device, byte, bytes);
}

static td_code finish(td_lane *lane)
{
    count_work(&counter.costs.waits, counter.is_busy);
    counter.is_busy = false;
    return counter.cpu->wait(lane);
}

static void reset(td_lane *lane)
{
    finish(lane);
    counter.pinned_count = 0;
    counter.cpu->reset(lane);
}

static void launch(td_lane *lane, td_kernel kernel, const void *args, int64_t count)
{
    count_work(&counter.costs.launches, count);
    counter.cpu->launch(lane, kernel, args, count);
}

static void scan(td_lane *lane, int32_t *values, int32_t count)
{
    count_work(&counter.costs.scans, count);
    counter.cpu->scan(lane, values, count);
}

static void count_sort(int32_t rows, bool has_offsets)
{
    count_work(&counter.costs.sorts, rows);
    count_work(&counter.costs.copies, rows == 0 && has_offsets);
    counter.costs.sort_kernels += rows > 0 ? 1 + has_offsets : 0;
}

static void sort(td_lane *lane, const td_sort_args *args)
{
    count_sort(args->rows, args->offsets != NULL);
    counter.cpu->sort(lane, args);
}

static void group(td_lane *lane, const int32_t *keys, int32_t count, int32_t key_count, int32_t *offsets,
                  int32_t *order)
{
    count_sort(count, true);
    counter.nodes = key_count;
    counter.edges = count;
    counter.cpu->group(lane, keys, count, key_count, offsets, order);
}

static td_code stage_load(td_device *device, const td_stage *stage, void **loaded, td_error *error)
{
    counted_stage *self = *loaded = must_allocate(1, sizeof *self);
    self->stage = *stage;
    return counter.cpu->stage_load(device, stage, &self->loaded, error);
}

static void stage_free(td_device *device, void *loaded)
{
    if (loaded)
        counter.cpu->stage_free(device, ((counted_stage *)loaded)->loaded);
    free(loaded);
}

static bool stage_can_pack(const void *loaded)
{
    const td_stage *stage = &((const counted_stage *)loaded)->stage;
    return td_fused_width(stage) && stage->precision == TD_PRECISION_BF16;
}

static int64_t array_bytes(const td_stage_args *args, int64_t rows, int width)
{
    return rows * TD_ROW_FLOATS(TD_PADDED(width), args->packs) * (int64_t)sizeof(float);
}

static int64_t least_traffic(const td_stage *stage, const td_stage_args *args)
{
    const int output_width = stage->layers[stage->layer_count - 1].width;
    int64_t bytes = (args->residual ? 2 : 1) * array_bytes(args, args->rows, output_width);
    if (args->source_part)
        bytes += 2 * array_bytes(args, counter.nodes, stage->layers[0].width);
    for (int i = 0; i < stage->term_count; i++) {
        bool is_new = true;
        for (int earlier = 0; earlier < i; earlier++)
            is_new = is_new && args->inputs[earlier] != args->inputs[i];
        const td_term_op op = stage->terms[i].op;
        const bool reads_edges = op >= TD_TERM_SUM && op != TD_TERM_WEIGHTED;
        const int64_t rows = op == TD_TERM_VALUE ? args->rows : reads_edges ? counter.edges : counter.nodes;
        bytes += is_new ? array_bytes(args, rows, stage->terms[i].width) : 0;
    }
    return bytes;
}

static int64_t operations_in_a_row(const td_stage *stage)
{
    int64_t inputs = 0, products = 0;
    for (int i = 0; i < stage->term_count; i++)
        inputs += stage->terms[i].width;
    for (int i = 0; i < stage->layer_count; inputs = stage->layers[i++].width)
        products += inputs * stage->layers[i].width;
    return 2 * products;
}

/* Through cuBLAS, a substep builds its terms, and then multiplies and finishes each layer. */
static int64_t stage_launches(const td_stage *stage, int64_t rows)
{
    if (td_fused_width(stage))
        return rows > 0;
    return TD_CEIL_DIV(rows, counter.substep_rows) * (2 * stage->layer_count + (stage->term_count ? 1 : -1));
}

static void stage_run(td_lane *lane, const void *loaded, const td_stage_args *args)
{
    const counted_stage *self = loaded;
    counter.costs.launches += stage_launches(&self->stage, args->rows);
    counter.costs.operations += args->rows * operations_in_a_row(&self->stage);
    counter.costs.traffic_bytes += least_traffic(&self->stage, args);
    if (!args->packs)
        counter.cpu->stage_run(lane, self->loaded, args);
}

static bool stage_can_project(const void *loaded, const void *projection)
{
    const int width = td_fused_width(&((const counted_stage *)loaded)->stage);
    return width && width == td_fused_width(&((const counted_stage *)projection)->stage);
}

static void stage_project(td_lane *lane, const void *loaded, const td_stage_args *args,
                          const td_projections *projections)
{
    stage_run(lane, loaded, args);
    for (size_t i = 0; i < TD_COUNT(projections->loaded); i++) {
        const counted_stage *part = projections->loaded[i];
        counter.costs.operations += args->rows * operations_in_a_row(&part->stage);
        counter.costs.traffic_bytes += array_bytes(args, args->rows, part->stage.layers[0].width);
        const td_stage_args own = {
            .rows = args->rows, .inputs = {args->output}, .output = projections->outputs[i]};
        if (!args->packs)
            counter.cpu->stage_run(lane, part->loaded, &own);
    }
}

void attach_counter(td_device *cpu, int multiprocessors)
{
    counter.cpu = cpu->ops;
    counter.cpu_batch_rows = cpu->batch_rows;
    counter.substep_rows = (int64_t)multiprocessors * ROWS_PER_MULTIPROCESSOR;
    td_device_ops *ops = &counter.ops;
    *ops = *cpu->ops;
    ops->scratch = scratch;
    ops->host_scratch = host_scratch;
    ops->reset = reset;
    ops->upload = upload;
    ops->download = download;
    ops->fill = fill;
    ops->wait = finish;
    ops->launch = launch;
    ops->scan = scan;
    ops->group = group;
    ops->sort = sort;
    ops->stage_load = stage_load;
    ops->stage_free = stage_free;
    ops->stage_run = stage_run;
    ops->stage_can_pack = stage_can_pack;
    ops->stage_can_project = stage_can_project;
    ops->stage_project = stage_project;
    cpu->ops = ops;
    cpu->has_tensor_cores = true;
}

bool has_counter(const td_device *device)
{
    return device->ops == &counter.ops;
}

void begin_counting(td_device *device)
{
    counter.costs = (gpu_costs){0};
    device->is_cpu = false;
    device->batch_rows = TD_GPU_BATCH_ROWS;
}

gpu_costs end_counting(td_device *device)
{
    device->is_cpu = true;
    device->batch_rows = counter.cpu_batch_rows;
    return counter.costs;
}
