/* A histogram of whole numbers, such as latencies in microseconds, in the layout of HdrHistogram. Values
 * below 2048 are kept exactly, and larger ones to one part in 1024. */
#ifndef TD_CLIENT_TRACKCTL_LOAD_HISTOGRAM_H
#define TD_CLIENT_TRACKCTL_LOAD_HISTOGRAM_H

#include <stdint.h>

enum {
    HISTOGRAM_PRECISION_BITS = 10,
    HISTOGRAM_VALUE_BITS = 40, /* twelve days of microseconds; values outside are clamped */
    HISTOGRAM_BUCKETS = (HISTOGRAM_VALUE_BITS - HISTOGRAM_PRECISION_BITS + 1) << HISTOGRAM_PRECISION_BITS,
};

/* A zeroed histogram is empty. */
typedef struct {
    int64_t count, max;
    double sum;
    int64_t buckets[HISTOGRAM_BUCKETS];
} histogram;

void histogram_add(histogram *counts, int64_t value);
/* Returns the least value that `percent` of the values do not exceed, rounded up to the end of its bucket; or
 * 0 if the histogram is empty. */
int64_t histogram_percentile(const histogram *counts, double percent);
/* Returns the exact mean, or 0 if the histogram is empty. */
double histogram_mean(const histogram *counts);
/* Returns the greatest value that falls in a bucket. */
int64_t histogram_bucket_end(int bucket);

#endif
