#include "src/fit/details.h"

#include "src/core/transfer.h"

const td_tensor_spec td_detail_outputs[TD_DETAIL_OUTPUTS] = {
    [TD_HIT_RESIDUAL] = {"hit_residual", TD_FP32, 2, {TD_DIM('M'), TD_RESIDUALS}},
    [TD_HIT_RESIDUAL_COV] = {"hit_residual_cov", TD_FP32, 2, {TD_DIM('M'), TD_RESIDUAL_COVARIANCES}},
    [TD_TRACK_SHARED_HITS] = {"track_shared_hits", TD_INT32, 1, {TD_DIM('T')}},
    [TD_TRACK_HOLES] = {"track_holes", TD_INT32, 1, {TD_DIM('T')}},
    [TD_TRACK_WEIGHT] = {"track_weight", TD_FP32, 1, {TD_DIM('T')}},
    [TD_TRACK_SEED] = {"track_seed", TD_INT32, 2, {TD_DIM('T'), TD_SEED_HITS}},
};

void td_details_write(td_lane *lane, td_fit_args *args, int32_t hit_count)
{
    td_track_details *details = &args->output.details;
    const int64_t count = args->count;
    if (args->residuals) {
        TD_SCRATCH(lane, details->residuals, (int64_t)hit_count * TD_RESIDUALS);
        TD_SCRATCH(lane, details->residual_cov, (int64_t)hit_count * TD_RESIDUAL_COVARIANCES);
    }
    if (args->histories) {
        TD_SCRATCH(lane, details->holes, count);
        TD_SCRATCH(lane, details->weights, count);
        TD_SCRATCH(lane, details->seeds, count * TD_SEED_HITS);
    }
    TD_SCRATCH(lane, details->shared_hits, count);
    TD_FILLED(lane, args->uses, 0, args->batch.hit_count);
    td_launch(lane, TD_KERNEL_count_hit_uses, args, count);
    td_launch(lane, TD_KERNEL_write_details, args, count);
}

void td_details_fetch(td_lane *lane, const td_track_details *details, const td_fit_tally *tally, int count,
                      td_event *event)
{
    const void *columns[TD_DETAIL_OUTPUTS] = {details->residuals, details->residual_cov, details->shared_hits,
                                              details->holes,     details->weights,      details->seeds};
    for (int i = 0; i < count; i++) {
        const td_tensor_spec *spec = &td_detail_outputs[i];
        const bool is_by_hit = i < TD_TRACK_SHARED_HITS;
        const int64_t first = is_by_hit ? tally[0].first_hit : tally[0].first_track,
                      end = is_by_hit ? tally[1].first_hit : tally[1].first_track;
        const size_t row_bytes = td_dtype_size(spec->dtype) * (size_t)(spec->rank == 2 ? spec->shape[1] : 1);
        const char *column = columns[i];
        td_fetch_output(lane, event, spec, column ? column + (size_t)first * row_bytes : NULL, end - first);
    }
}
