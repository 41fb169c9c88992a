/* Times batches of events, and prints the rows of trackd-bench's table. */
#ifndef TD_TESTS_BENCH_TIMING_H
#define TD_TESTS_BENCH_TIMING_H

#include "tests/support/profile.h"
#include "tests/support/served.h"

enum { MAX_BATCH = 64, MAX_RUNS = 200 };

/* The copies of an event that fit in `rows`, up to `most`. */
size_t full_batch(const served *model, const td_tensor *inputs, size_t input_count, int64_t rows,
                  size_t most);
/* The ms that one batch takes. `inputs` has `event_count` events, which take turns from `first` on. */
double time_batch(const served *model, const td_tensor *inputs, size_t input_count, size_t event_count,
                  size_t first, size_t batch);
void print_times(const char *label, size_t batch, double *times, int runs);
/* Runs for about a second, and at least three times, of which the first two also fill and settle the arenas.
 */
void time_events(const char *label, const served *model, const td_tensor *inputs, size_t input_count,
                 size_t event_count, size_t batch);

#endif
