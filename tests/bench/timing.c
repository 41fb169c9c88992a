#include "tests/bench/timing.h"

#include <stdio.h>
#include <stdlib.h>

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

size_t full_batch(const served *model, const td_tensor *inputs, size_t input_count, int64_t rows, size_t most)
{
    td_event checked = {inputs, input_count};
    must(td_model_check(model->model, &checked), &checked.error);
    return TD_MIN(most, (size_t)(rows / TD_MAX(checked.rows, 1)));
}

double time_batch(const served *model, const td_tensor *inputs, size_t input_count, size_t event_count,
                  size_t first, size_t batch)
{
    static td_event events[MAX_BATCH];
    for (size_t i = 0; i < batch; i++)
        events[i] = (td_event){inputs + (first + i) % event_count * input_count, input_count};
    const double start = now_ms();
    run_batch(model, events, batch);
    const double ms = now_ms() - start;
    for (size_t i = 0; i < batch; i++) {
        must(events[i].error.code, &events[i].error);
        td_event_release(&events[i]);
    }
    return ms;
}

void time_events(const char *label, const served *model, const td_tensor *inputs, size_t input_count,
                 size_t event_count, size_t batch)
{
    double times[MAX_RUNS];
    int runs = 0;
    for (const double stop = now_ms() + 1000; runs < 3 || (runs < MAX_RUNS && now_ms() < stop); runs++)
        times[runs] =
            time_batch(model, inputs, input_count, event_count, (size_t)runs, batch) / (double)batch;
    print_times(label, batch, times, runs);
}
