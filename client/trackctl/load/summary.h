/* Prints a load test's figures as a table for people. They are taken from the JSON that --json writes, so the
 * two always agree. A step is one of tally_json's objects, with its "concurrency" or "rate" added. */
#ifndef TD_CLIENT_TRACKCTL_LOAD_SUMMARY_H
#define TD_CLIENT_TRACKCTL_LOAD_SUMMARY_H

#include <jansson.h>
#include <stdio.h>

/* The most levels of load in one sweep. */
enum { MAX_STEPS = 64 };

/* Returns the number step[key], or step[key][inner_key] if `inner_key` is not NULL; NaN if there is none. */
double step_figure(const json_t *step, const char *key, const char *inner_key);
/* Prints the table's two lines of headings. */
void summary_print_header(FILE *stream);
/* Prints a step's row, and a row for each model if there are several. */
void summary_print_step(FILE *stream, const json_t *step);

#endif
