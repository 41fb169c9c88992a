/* Writes what a model with "details" says of each accepted track and its hits. An item is a candidate. */
#ifndef TD_KERNELS_FIT_DETAILS_H
#define TD_KERNELS_FIT_DETAILS_H

#include "kernels/fit/args.h"
#include "kernels/vector.h"

/* The hits that a candidate gives: none if it was rejected. */
TD_INLINE int td_kept_hit_count(const td_fit_args *args, int64_t candidate)
{
    return args->kept_hits[candidate + 1] - args->kept_hits[candidate];
}

TD_INLINE int32_t td_first_row(const td_fit_args *args, int64_t candidate)
{
    return args->batch.events[args->tracks[candidate].event].first_hit;
}

/* Points to the number of tracks that have a candidate's hit. */
TD_INLINE int32_t *td_hit_uses(const td_fit_args *args, int64_t candidate, int hit)
{
    return &args->uses[td_first_row(args, candidate) + args->hits[args->offsets[candidate] + hit].row];
}

TD_INLINE void td_count_hit_uses(const td_fit_args *args, int64_t candidate)
{
    for (int i = 0; i < td_kept_hit_count(args, candidate); i++)
        td_atomic_add(td_hit_uses(args, candidate, i), 1);
}

TD_INLINE void td_write_residuals(const td_fit_args *args, int64_t candidate)
{
    const td_track_details *details = &args->output.details;
    const float *from = args->residuals + (int64_t)args->offsets[candidate] * TD_RESIDUAL_FIELDS;
    for (int64_t at = args->kept_hits[candidate]; at < args->kept_hits[candidate + 1]; at++) {
        for (int i = 0; i < TD_RESIDUALS; i++)
            details->residuals[at * TD_RESIDUALS + i] = *from++;
        for (int i = 0; i < TD_RESIDUAL_COVARIANCES; i++)
            details->residual_cov[at * TD_RESIDUAL_COVARIANCES + i] = *from++;
    }
}

TD_INLINE void td_write_details(const td_fit_args *args, int64_t candidate)
{
    const int count = td_kept_hit_count(args, candidate);
    if (count == 0)
        return;
    if (args->residuals)
        td_write_residuals(args, candidate);
    const td_track_details *details = &args->output.details;
    const int64_t number = args->kept_tracks[candidate];
    int32_t shared = 0;
    for (int i = 0; i < count; i++)
        shared += *td_hit_uses(args, candidate, i) > 1;
    details->shared_hits[number] = shared;
    if (!args->histories)
        return;
    const td_track_history *history = &args->histories[candidate];
    details->holes[number] = history->holes;
    details->weights[number] = history->weight;
    for (int i = 0; i < TD_SEED_HITS; i++)
        details->seeds[number * TD_SEED_HITS + i] = history->seed[i] - td_first_row(args, candidate);
}

#endif
