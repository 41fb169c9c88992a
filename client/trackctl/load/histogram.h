/* Counts of whole numbers, in HdrHistogram's layout: exact below 2048, and to one part in 1024 above. */
#ifndef TD_CLIENT_TRACKCTL_LOAD_HISTOGRAM_H
#define TD_CLIENT_TRACKCTL_LOAD_HISTOGRAM_H

#include <stdint.h>

enum {
    HISTOGRAM_PRECISION_BITS = 10,
    HISTOGRAM_VALUE_BITS = 40, /* twelve days of microseconds; values outside are clamped */
    HISTOGRAM_BUCKETS = (HISTOGRAM_VALUE_BITS - HISTOGRAM_PRECISION_BITS + 1) << HISTOGRAM_PRECISION_BITS,
};

/* Start from zeros. */
typedef struct {
    int64_t count, max;
    double sum;
    int64_t buckets[HISTOGRAM_BUCKETS];
} histogram;

void histogram_add(histogram *counts, int64_t value);
/* The least value that `percent` of the values do not exceed, rounded up to its bucket's end. 0 if empty. */
int64_t histogram_percentile(const histogram *counts, double percent);
double histogram_mean(const histogram *counts);
int64_t histogram_bucket_end(int bucket);

#endif
