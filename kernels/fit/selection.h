/* The steps around the Kalman fit: looking up each candidate's hits, dropping wrong hits, cutting on the
 * result, and writing the tracks. */
#ifndef TD_KERNELS_FIT_SELECTION_H
#define TD_KERNELS_FIT_SELECTION_H

#include "kernels/fit/field.h"
#include "kernels/fit/ordering.h"
#include "kernels/hit_lookup.h"

/* Loads a row with its layer's errors and material. The position is corrected for the layer's phi_shift. */
TD_INLINE td_fit_hit td_look_up_hit(const td_hit_batch *batch, const td_fit_geometry *geometry,
                                    const td_hit_event *event, int32_t row)
{
    const int layer =
        geometry->layer_index[batch->volume_id[row] * geometry->layer_limit + batch->layer_id[row]];
    const td_fit_surface *surface = &geometry->surfaces[layer];
    const int32_t own_row = row - event->first_hit;
    const float x = batch->x[row], y = batch->y[row], turn = surface->phi_shift / sqrtf(x * x + y * y);
    const td_fit_hit hit = {x + turn * y,
                            y - turn * x,
                            batch->z[row],
                            surface->var_phi,
                            td_variance(batch->var_r, event->first_var_r, own_row, surface->var_r),
                            td_variance(batch->var_z, event->first_var_z, own_row, surface->var_z),
                            (float)layer,
                            surface->material,
                            surface->max_slant,
                            surface->is_barrel ? 1.0F : 0.0F,
                            own_row};
    return hit;
}

/* Whether a track has min_hits hits on min_layers layers, without its hit number `left_out`. Pass -1 to count
 * all. */
TD_INLINE bool td_is_long_enough(const td_fit_cuts *cuts, const td_fit_hit *hits, int count, int left_out)
{
    int layers = 0;
    for (int i = 0; i < count && layers < cuts->min_layers; i++) {
        bool is_new = i != left_out;
        for (int j = 0; j < i; j++)
            is_new = is_new && (j == left_out || hits[j].layer != hits[i].layer);
        layers += is_new;
    }
    return layers >= cuts->min_layers && count - (left_out >= 0) >= cuts->min_hits;
}

/* Loads a candidate's hits, counting a repeated row once. A candidate that is too short to fit, or so long
 * that it is taken for a fake, gets a length of 0. */
TD_INLINE void td_begin_track(const td_fit_args *args, int64_t candidate)
{
    const int32_t first = args->offsets[candidate], given = args->offsets[candidate + 1] - first;
    args->lengths[candidate] = 0;
    if (given < args->cuts.min_hits || given > args->cuts.max_hits)
        return;
    const int32_t *rows = args->rows + first, event_number = td_event_of_row(&args->batch, rows[0]);
    const td_hit_event *event = &args->batch.events[event_number];
    td_fit_hit *hits = args->hits + first;
    int count = 0;
    for (int i = 0; i < given; i++) {
        bool is_new = true;
        for (int j = 0; j < i; j++)
            is_new &= rows[j] != rows[i];
        if (is_new)
            hits[count++] = td_look_up_hit(&args->batch, &args->geometry, event, rows[i]);
    }
    if (args->orders_hits)
        td_order_hits(hits, count);
    const td_fit_track track = {{event->beam[0], event->beam[1], event->beam[2]}, event_number, count};
    args->tracks[candidate] = track;
    if (td_is_long_enough(&args->cuts, hits, count, -1))
        args->lengths[candidate] = count;
}

TD_INLINE float td_fitted_inverse_pt(const td_fit_geometry *geometry, const float *result)
{
    return td_sure_inverse_pt(geometry, result[TD_Q_OVER_P],
                              result[TD_FIT_COVARIANCE + TD_VARIANCE_AT(TD_Q_OVER_P)], result[TD_FIT_TAU]);
}

/* Rejects a track with too large a chi2 for its degrees of freedom, which is likely a fake, and one outside
 * the wanted range of pT, eta, d0 or z0. Hits that define no helix give a NaN or an infinity, and are
 * rejected too. */
TD_INLINE bool td_passes_cuts(const td_fit_args *args, const td_fit_track *track, const float *result)
{
    const td_fit_cuts *cuts = &args->cuts;
    bool is_finite = true;
    for (int field = 0; field < TD_FIT_FIELDS; field++)
        is_finite &= fabsf(result[field]) < INFINITY;
    const float tau = result[TD_FIT_TAU];
    return is_finite &&
           result[TD_FIT_CHI2] <= cuts->max_chi2_per_dof * (float)(2 * track->hit_count - TD_PARAMETERS) &&
           td_fitted_inverse_pt(&args->geometry, result) * cuts->min_pt <= 1 && fabsf(tau) <= cuts->max_tau &&
           fabsf(result[TD_D0]) <= cuts->max_d0 && fabsf(result[TD_Z0] - track->beam[2]) <= cuts->max_z0;
}

/* Applies the cuts of the track's range in "by_eta". A track beyond the last range fails, unless there are
 * none. */
TD_INLINE bool td_passes_eta_cuts(const td_fit_args *args, int32_t candidate, const float *result)
{
    const td_fit_track *track = &args->tracks[candidate];
    const td_fit_hit *hits = args->hits + args->offsets[candidate];
    const float tau = result[TD_FIT_TAU];
    int range = 0, pixel_hits = 0;
    while (range < args->cuts.eta_ranges && fabsf(tau) > args->cuts.by_eta[range].max_tau)
        range++;
    if (range == args->cuts.eta_ranges)
        return range == 0;
    for (int i = 0; i < track->hit_count; i++)
        pixel_hits += args->geometry.surfaces[(int)hits[i].layer].is_pixel;
    const td_eta_cuts *cuts = &args->cuts.by_eta[range];
    return pixel_hits + args->cuts.strip_hit_worth * (track->hit_count - pixel_hits) >= cuts->min_hits &&
           pixel_hits >= cuts->min_pixel_hits &&
           (!args->histories || args->histories[candidate].holes <= cuts->max_holes) &&
           td_fitted_inverse_pt(&args->geometry, result) * cuts->min_pt <= 1 &&
           fabsf(result[TD_D0]) <= cuts->max_d0 && fabsf(result[TD_Z0] - track->beam[2]) <= cuts->max_z0;
}

TD_INLINE int32_t *td_fit_order(const td_fit_args *args, int32_t round)
{
    return args->order + (int64_t)round * args->count;
}

/* Points to the number of candidates of a first `length` that `round` sends on to the next. */
TD_INLINE int32_t *td_refits(const td_fit_args *args, int32_t round, int32_t length)
{
    return &args->refits[round * (args->cuts.max_hits + 1) + length];
}

/* Decides on the candidate at `place` in this round's order. If its worst hit is over max_hit_chi2 and can be
 * spared, it goes to the next round without that hit. Otherwise it is accepted or rejected now. */
TD_INLINE void td_judge_track(const td_fit_args *args, int32_t place)
{
    const int32_t candidate = td_fit_order(args, args->round)[place];
    td_fit_track *track = &args->tracks[candidate];
    td_fit_hit *hits = args->hits + args->offsets[candidate];
    float *result = args->results + (int64_t)candidate * TD_FIT_FIELDS;
    for (int field = 0; field < TD_FIT_FIELDS; field++)
        result[field] = args->fresh[(int64_t)field * args->count + place];

    const int worst = (int)result[TD_FIT_WORST_HIT];
    if (args->round < args->cuts.max_dropped_hits && result[TD_FIT_WORST_CHI2] > args->cuts.max_hit_chi2 &&
        td_is_long_enough(&args->cuts, hits, track->hit_count, worst)) {
        const int32_t length = args->lengths[candidate];
        const int32_t earlier = td_atomic_add(td_refits(args, args->round, length), 1);
        td_fit_order(args, args->round + 1)[args->by_length[length] + earlier] = candidate;
        track->hit_count--;
        for (int i = worst; i < track->hit_count; i++)
            hits[i] = hits[i + 1];
        return;
    }
    if (td_passes_cuts(args, track, result) && td_passes_eta_cuts(args, candidate, result)) {
        args->kept_tracks[candidate] = 1;
        args->kept_hits[candidate] = track->hit_count;
    }
}

/* Records where an event's tracks start in the output, and writes its first offset. */
TD_INLINE void td_tally_tracks(const td_fit_args *args, int64_t event)
{
    const int32_t first = args->event_offsets[event];
    const td_fit_tally tally = {args->kept_tracks[first], args->kept_hits[first]};
    args->output.tallies[event] = tally;
    args->output.offsets[tally.first_track + event] = 0;
}

/* Writes a candidate, if it was accepted. The first event_count + 1 items also tally an event each, which
 * saves a launch. */
TD_INLINE void td_write_track(const td_fit_args *args, int64_t candidate)
{
    if (candidate <= args->batch.event_count)
        td_tally_tracks(args, candidate);
    if (candidate >= args->count)
        return;
    const int64_t number = args->kept_tracks[candidate];
    if (number == args->kept_tracks[candidate + 1])
        return;
    const td_fit_track *track = &args->tracks[candidate];
    args->output.offsets[number + track->event + 1] =
        args->kept_hits[candidate + 1] - args->kept_hits[args->event_offsets[track->event]];
    for (int i = 0; i < track->hit_count; i++)
        args->output.hits[args->kept_hits[candidate] + i] = args->hits[args->offsets[candidate] + i].row;
    const float *result = args->results + candidate * TD_FIT_FIELDS;
    for (int i = 0; i < TD_PARAMETERS; i++)
        args->output.params[number * TD_PARAMETERS + i] = result[i];
    for (int i = 0; i < TD_COVARIANCES; i++)
        args->output.cov[number * TD_COVARIANCES + i] = result[TD_FIT_COVARIANCE + i];
    args->output.chi2[number] = result[TD_FIT_CHI2];
    if (args->output.sources)
        args->output.sources[number] = (int32_t)candidate - args->event_offsets[track->event];
    if (args->output.passes)
        args->output.passes[number] = args->histories[candidate].pass;
}

#endif
