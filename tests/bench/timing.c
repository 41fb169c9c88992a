#include "tests/bench/timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tests/bench/costs.h"
#include "tests/support/counting.h"

double now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec * 1e-6;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void print_times(const char *label, size_t batch, double *times, int runs)
{
    qsort(times, (size_t)runs, sizeof *times, by_value);
    printf("%-58s %5zu %10.3f %10.3f\n", label, batch, times[0], times[runs / 2]);
    fflush(stdout);
}

void time_events(const char *label, const served *model, const td_tensor *inputs, size_t input_count,
                 size_t event_count, size_t batch)
{
    if (has_counter(model->lane->device)) {
        print_costs(label, model, inputs, input_count, batch);
        return;
    }
    static td_event events[MAX_BATCH];
    double times[MAX_RUNS];
    int runs = 0;
    for (const double stop = now_ms() + 1000; runs < 3 || (runs < MAX_RUNS && now_ms() < stop); runs++) {
        for (size_t i = 0; i < batch; i++)
            events[i] = (td_event){inputs + (runs + i) % event_count * input_count, input_count};
        const double start = now_ms();
        run_batch(model, events, batch);
        times[runs] = (now_ms() - start) / (double)batch;
        for (size_t i = 0; i < batch; i++) {
            must(events[i].error.code, &events[i].error);
            td_event_release(&events[i]);
        }
    }
    print_times(label, batch, times, runs);
}

void time_batches(const char *label, const served *model, const td_tensor *inputs, size_t input_count,
                  size_t batch)
{
    time_events(label, model, inputs, input_count, 1, batch);
}
