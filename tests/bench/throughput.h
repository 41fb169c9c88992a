/* What a device can do with several lanes at work, as in a daemon under load, but with no requests to read.
 */
#ifndef TD_TESTS_BENCH_THROUGHPUT_H
#define TD_TESTS_BENCH_THROUGHPUT_H

#include "tests/support/served.h"

enum { MAX_LANES = 64 };

/* Each lane runs full batches of the event, of up to `most`, for half a second. */
void print_throughput(const char *label, const served *model, const td_tensor *inputs, size_t input_count,
                      size_t most, int lanes);

#endif
