/* The report of `trackd-bench --profile`. */
#ifndef TD_TESTS_BENCH_SLOWEST_H
#define TD_TESTS_BENCH_SLOWEST_H

#include "tests/support/served.h"

/* For one event, and then for a full batch of its copies, of at most `most`. */
void print_slowest(const char *label, const served *model, const td_tensor *inputs, size_t input_count,
                   size_t most);

#endif
