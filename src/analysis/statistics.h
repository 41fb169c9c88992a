/* Summarises and rounds measured numbers. */
#ifndef TD_SRC_ANALYSIS_STATISTICS_H
#define TD_SRC_ANALYSIS_STATISTICS_H

#include <stdint.h>

/* The centre and width of some values, in a form that long tails do not disturb. */
typedef struct {
    int64_t count;
    double median, width; /* the width is half the distance from the 16th to the 84th percentile */
} td_spread;

/* Finds the spread of `values`, which it sorts in place. With none, the result is all zero. */
td_spread td_find_spread(double *values, int64_t count);

/* Rounds a number to `digits` significant decimal digits. */
double td_significant(double value, int digits);

#endif
