/* A load test's figures for people, from the JSON that programs get. */
#ifndef TD_CLIENT_TRACKCTL_LOAD_TABLE_H
#define TD_CLIENT_TRACKCTL_LOAD_TABLE_H

#include <jansson.h>
#include <stdio.h>

#include "client/trackctl/plot/gnuplot.h"

enum { MAX_STEPS = 64 };

void table_print_header(FILE *stream);
void table_print_step(FILE *stream, const json_t *step);
/* Draws the steps' latency against their throughput, and finishes the plot. */
td_code plot_steps(gnuplot *plot, const json_t *steps, td_error *error);

#endif
