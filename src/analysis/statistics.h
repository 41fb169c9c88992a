/* Summarises and rounds measured numbers. */
#ifndef TD_SRC_ANALYSIS_STATISTICS_H
#define TD_SRC_ANALYSIS_STATISTICS_H

#include <stdint.h>

/* The median, and half of the distance between the 16th and 84th percentiles. */
typedef struct {
    int64_t count;
    double median, width;
} td_spread;

/* Sorts the values. */
td_spread td_find_spread(double *values, int64_t count);

/* A number to that many significant digits. */
double td_significant(double value, int digits);

#endif
