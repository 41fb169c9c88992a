#include "tests/bench/slowest.h"

#include <stdio.h>

#include "tests/bench/timing.h"
#include "tests/support/profile.h"

enum { SHOWN = 10, WARM_RUNS = 2, MOST_RUNS = 20, ENOUGH_MS = 200 };

static void print_row(const char *name, double ms, double whole_ms, double events)
{
    printf("  %9.4f ms %5.1f%%  %s\n", ms / events, 100 * ms / whole_ms, name);
}

static void print_batch(const char *label, const served *model, const td_tensor *inputs, size_t input_count,
                        size_t batch)
{
    for (int run = 0; run < WARM_RUNS; run++) /* these fill and settle the arenas */
        time_batch(model, inputs, input_count, 1, 0, batch);
    double whole_ms = 0;
    int runs = 0;
    begin_profile();
    for (; runs < MOST_RUNS && whole_ms < ENOUGH_MS; runs++)
        whole_ms += time_batch(model, inputs, input_count, 1, 0, batch);
    const profile *found = end_profile();

    const double events = (double)runs * (double)batch;
    printf("\n%s, batch of %zu: %.4f ms an event\n", label, batch, whole_ms / events);
    char name[2 * PROFILE_NAME_BYTES];
    double timed_ms = 0, unshown_ms = 0;
    for (int i = 0; i < found->count; i++) {
        const profile_entry *entry = &found->entries[i];
        timed_ms += entry->ms;
        unshown_ms += i < SHOWN ? 0 : entry->ms;
        snprintf(name, sizeof name, "%s (%.3g a batch)", entry->name, (double)entry->calls / runs);
        if (i < SHOWN)
            print_row(name, entry->ms, whole_ms, events);
    }
    snprintf(name, sizeof name, "%d others", found->count - SHOWN);
    if (found->count > SHOWN)
        print_row(name, unshown_ms, whole_ms, events);
    print_row("copies, waits and the host", whole_ms - timed_ms, whole_ms, events);
    fflush(stdout);
}

void print_slowest(const char *label, const served *model, const td_tensor *inputs, size_t input_count,
                   size_t most)
{
    const size_t full = full_batch(model, inputs, input_count, model->lane->device->batch_rows, most);
    print_batch(label, model, inputs, input_count, 1);
    if (full > 1)
        print_batch(label, model, inputs, input_count, full);
}
