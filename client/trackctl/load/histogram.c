#include "client/trackctl/load/histogram.h"

#include <math.h>

#include "common/macros.h"

void histogram_add(histogram *counts, int64_t value)
{
    value = TD_MIN(TD_MAX(value, 0), (INT64_C(1) << HISTOGRAM_VALUE_BITS) - 1);
    const int top_bit = 63 - __builtin_clzll((uint64_t)value | 1U << HISTOGRAM_PRECISION_BITS);
    const int shift = top_bit - HISTOGRAM_PRECISION_BITS;
    counts->buckets[((int64_t)shift << HISTOGRAM_PRECISION_BITS) + (value >> shift)]++;
    counts->count++;
    counts->sum += (double)value;
    counts->max = TD_MAX(counts->max, value);
}

int64_t histogram_bucket_end(int bucket)
{
    const int shift = TD_MAX((bucket >> HISTOGRAM_PRECISION_BITS) - 1, 0);
    return ((int64_t)(bucket - (shift << HISTOGRAM_PRECISION_BITS) + 1) << shift) - 1;
}

int64_t histogram_percentile(const histogram *counts, double percent)
{
    const double slack = 1e-6; /* 99.9% of 1000 must be 999, though neither factor is exact */
    const int64_t rank = (int64_t)fmax(1, ceil(percent / 100 * (double)counts->count - slack));
    int64_t seen = 0;
    for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        seen += counts->buckets[bucket];
        if (seen >= rank)
            return TD_MIN(histogram_bucket_end(bucket), counts->max);
    }
    return 0;
}

double histogram_mean(const histogram *counts)
{
    return counts->count ? counts->sum / (double)counts->count : 0;
}
