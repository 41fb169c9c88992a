#include "tests/bench/costs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/timing.h"
#include "tests/support/counting.h"

void print_costs_heading(void)
{
    puts("| work | batch | up, MB | down, MB | scratch, MB | launches | scans | sorts | copies | waits | "
         "GFLOP |"
         " traffic, MB |\n| --- | --: | --: | --: | --: | --: | --: | --: | --: | --: | --: | --: |");
}

/* Two or three digits, and no exponent. */
static void print_cell(int64_t count, double unit)
{
    const double value = (double)count / unit;
    if (count == 0)
        printf(" |");
    else
        printf(" %.*f |", value >= 100 ? 0 : value >= 10 ? 1 : value >= 0.1 ? 2 : 4, value);
}

static void print_batch(const char *label, const served *model, const td_event *event, size_t batch)
{
    td_event *events = must_allocate(batch, sizeof *events);
    for (size_t i = 0; i < batch; i++)
        events[i] = *event;
    begin_counting(model->lane->device);
    run_batch(model, events, batch);
    const gpu_costs costs = end_counting(model->lane->device);
    for (size_t i = 0; i < batch; i++) {
        must(events[i].error.code, &events[i].error);
        td_event_release(&events[i]);
    }
    free(events);

    printf("| %s | %zu |", label, batch);
    print_cell(costs.bytes_up, 1e6);
    print_cell(costs.bytes_down, 1e6);
    print_cell(costs.scratch_bytes, 1e6);
    printf(" %" PRId64 " | %" PRId64 " | %" PRId64 " | %" PRId64 " | %" PRId64 " |", costs.launches,
           costs.scans, costs.sorts, costs.copies, costs.waits);
    print_cell(costs.operations, 1e9);
    print_cell(costs.traffic_bytes, 1e6);
    putchar('\n');
    fflush(stdout);
}

void print_costs(const char *label, const served *model, const td_tensor *inputs, size_t input_count,
                 size_t most)
{
    const td_event event = {inputs, input_count};
    const size_t full = full_batch(model, inputs, input_count, TD_GPU_BATCH_ROWS, most);
    print_batch(label, model, &event, 1);
    if (full > 1)
        print_batch("", model, &event, full);
}
