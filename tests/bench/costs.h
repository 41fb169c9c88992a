/* The table of `trackd-bench --costs`, in Markdown. */
#ifndef TD_TESTS_BENCH_COSTS_H
#define TD_TESTS_BENCH_COSTS_H

#include "tests/support/served.h"

void print_costs_heading(void);
/* A row for the event alone, and one for as many of it as a GPU takes at once, up to `most`. The model's
 * device has a counter. */
void print_costs(const char *label, const served *model, const td_tensor *inputs, size_t input_count,
                 size_t most);

#endif
