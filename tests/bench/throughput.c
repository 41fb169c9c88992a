#include "tests/bench/throughput.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/bench/timing.h"

enum { WARM_RUNS = 3, TIMED_MS = 500 };

typedef struct {
    const td_instance *instance;
    td_device *device;
    td_event checked;
    size_t batch;
    pthread_barrier_t all_warm;
} shared_work;

typedef struct {
    shared_work *work;
    pthread_t thread;
    double events_per_ms;
} lane_runner;

static void run_copies(const shared_work *work, td_lane *lane)
{
    td_event *copies = must_allocate(work->batch, sizeof *copies), *batch[MAX_BATCH];
    for (size_t i = 0; i < work->batch; i++) {
        copies[i] = work->checked;
        batch[i] = &copies[i];
    }
    td_instance_run(work->instance, lane, batch, work->batch);
    for (size_t i = 0; i < work->batch; i++) {
        must(copies[i].error.code, &copies[i].error);
        td_event_release(&copies[i]);
    }
    free(copies);
}

static void *run_lane(void *argument)
{
    lane_runner *runner = argument;
    shared_work *work = runner->work;
    td_lane *lane = NULL;
    td_error error;
    must(td_lane_open(work->device, &lane, &error), &error);
    for (int run = 0; run < WARM_RUNS; run++)
        run_copies(work, lane);
    pthread_barrier_wait(&work->all_warm);
    const double start = now_ms();
    size_t events = 0;
    for (; now_ms() < start + TIMED_MS; events += work->batch)
        run_copies(work, lane);
    runner->events_per_ms = (double)events / (now_ms() - start);
    pthread_barrier_wait(&work->all_warm); /* closing a lane would stall the others */
    td_lane_close(lane);
    return NULL;
}

/* Copies the inputs into one block, which a GPU then reads in place, as it does a daemon's requests. */
static char *pin_inputs(td_device *device, const td_tensor *inputs, size_t input_count, td_tensor *pinned)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t bytes = page;
    for (size_t i = 0; i < input_count; i++)
        bytes += TD_ROUND_UP(td_tensor_bytes(&inputs[i]), page);
    char *block = aligned_alloc(page, bytes), *next = block;
    if (!block)
        abort();
    for (size_t i = 0; i < input_count; i++) {
        pinned[i] = inputs[i];
        pinned[i].data = memcpy(next, inputs[i].data, td_tensor_bytes(&inputs[i]));
        next += TD_ROUND_UP(td_tensor_bytes(&inputs[i]), page);
    }
    if (device->ops->pin) {
        td_error error;
        must(device->ops->pin(device, block, bytes, &error), &error);
        device->pinned = block;
        device->pinned_bytes = bytes;
    }
    return block;
}

static void unpin_inputs(td_device *device, char *block)
{
    if (device->pinned)
        device->ops->unpin(device, block);
    device->pinned = NULL;
    device->pinned_bytes = 0;
    free(block);
}

void print_throughput(const char *label, const served *model, const td_tensor *inputs, size_t input_count,
                      size_t most, int lanes)
{
    td_device *device = model->lane->device;
    td_tensor pinned[TD_MAX_TENSORS];
    char *block = pin_inputs(device, inputs, input_count, pinned);
    const size_t full = full_batch(model, inputs, input_count, device->batch_rows, most);
    shared_work work = {model->instance, device, {pinned, input_count}, TD_MAX(full, 1)};
    must(td_model_check(model->model, &work.checked), &work.checked.error);
    pthread_barrier_init(&work.all_warm, NULL, (unsigned)lanes);

    lane_runner runners[MAX_LANES];
    for (int i = 0; i < lanes; i++) {
        runners[i] = (lane_runner){&work};
        if (pthread_create(&runners[i].thread, NULL, run_lane, &runners[i]) != 0)
            abort();
    }
    double events_per_ms = 0;
    for (int i = 0; i < lanes; i++) {
        pthread_join(runners[i].thread, NULL);
        events_per_ms += runners[i].events_per_ms;
    }
    printf("%-58s %5zu %10.4f %10.0f\n", label, work.batch, 1 / events_per_ms, 1000 * events_per_ms);
    fflush(stdout);
    pthread_barrier_destroy(&work.all_warm);
    unpin_inputs(device, block);
}
