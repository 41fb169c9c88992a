/* BatchNorm without running statistics: each column is normalised by its own event's mean and variance.
 *
 * It takes three launches. td_chunk_moments sums each chunk of rows, td_event_moments combines an event's
 * chunks, and td_normalise_chunk applies the result. */
#ifndef TD_KERNELS_NETWORK_EVENT_NORM_H
#define TD_KERNELS_NETWORK_EVENT_NORM_H

#include "kernels/network/args.h"
#include "kernels/network/rows.h"

TD_INLINE void td_chunk_moments(const td_event_norm_args *args, int64_t item, void *unused)
{
    (void)unused;
    const td_row_chunk chunk = args->chunks[item];
    const int stride = args->stride;
    const float *values = args->values + (int64_t)chunk.first_row * stride;
    float *moments = args->chunk_moments + item * 2 * stride;
    for (int column = 0; column < stride; column += TD_ELEMENTS) {
        /* Sums are of differences from the first row, so that a constant column has no variance at all. */
        const td_vf origin = td_columns_of(values, 0, stride, column);
        td_vf sum = td_splat(0), squares = td_splat(0);
        for (int row = 1; row < chunk.rows; row++)
            sum += td_columns_of(values, row, stride, column) - origin;
        const td_vf mean = origin + sum / (float)chunk.rows;
        for (int row = 0; row < chunk.rows; row++) {
            const td_vf deviation = td_columns_of(values, row, stride, column) - mean;
            squares += deviation * deviation;
        }
        td_store_padded(moments + column, mean, stride - column);
        td_store_padded(moments + stride + column, squares, stride - column);
    }
}

/* Combines the chunks' moments. An item is one column of one event. */
TD_INLINE void td_event_moments(const td_event_norm_args *args, int64_t item)
{
    const int64_t stride = args->stride, event = item / stride, column = item % stride;
    const int32_t begin = args->event_chunks[event], end = args->event_chunks[event + 1];
    if (begin == end)
        return;
    const float *moments = args->chunk_moments + column;
    double rows = 0, sum = 0, squares = 0;
    for (int64_t chunk = begin; chunk < end; chunk++) {
        rows += args->chunks[chunk].rows;
        sum += args->chunks[chunk].rows * (double)moments[2 * chunk * stride];
    }
    const double mean = sum / rows;
    for (int64_t chunk = begin; chunk < end; chunk++) {
        const double offset = (double)moments[2 * chunk * stride] - mean;
        squares += (double)moments[(2 * chunk + 1) * stride] + args->chunks[chunk].rows * offset * offset;
    }
    float *result = args->event_moments + 2 * event * stride + column;
    result[0] = (float)mean;
    /* 0 times an infinite variance is a NaN, so an overflow is reported, and does not become a scale of 0. */
    const float variance = (float)(squares / rows);
    result[stride] = (args->scale[column] + 0.0F * variance) / sqrtf(variance + args->epsilon);
}

TD_INLINE void td_normalise_chunk(const td_event_norm_args *args, int64_t item, void *unused)
{
    (void)unused;
    const td_row_chunk chunk = args->chunks[item];
    const int stride = args->stride;
    for (int column = 0; column < stride; column += TD_ELEMENTS) {
        const td_vf mean = td_columns_of(args->event_moments, 2 * (int64_t)chunk.event, stride, column);
        const td_vf scale = td_columns_of(args->event_moments, 2 * (int64_t)chunk.event + 1, stride, column);
        const td_vf shift = td_columns_of(args->shift, 0, stride, column);
        for (int64_t row = chunk.first_row; row < chunk.first_row + chunk.rows; row++) {
            const td_vf normalised =
                td_fma(td_columns_of(args->values, row, stride, column) - mean, scale, shift);
            td_store_padded(args->values + row * stride + column, td_activate(args->activation, normalised),
                            stride - column);
        }
    }
}

#endif
