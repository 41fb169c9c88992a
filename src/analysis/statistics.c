#include "src/analysis/statistics.h"

#include <math.h>
#include <stdlib.h>

#include "common/macros.h"

static int compare_doubles(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double quantile(const double *sorted, int64_t count, double part)
{
    const double place = part * (double)(count - 1);
    const int64_t below = (int64_t)place;
    return sorted[below] + (sorted[TD_MIN(below + 1, count - 1)] - sorted[below]) * (place - (double)below);
}

td_spread td_find_spread(double *values, int64_t count)
{
    if (count == 0)
        return (td_spread){0};
    qsort(values, (size_t)count, sizeof *values, compare_doubles);
    return (td_spread){count, quantile(values, count, 0.5),
                       (quantile(values, count, 0.84) - quantile(values, count, 0.16)) / 2};
}

double td_significant(double value, int digits)
{
    const double scale = value == 0 ? 1 : pow(10, digits - 1 - floor(log10(fabs(value))));
    return round(value * scale) / scale;
}
