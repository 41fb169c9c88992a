/* Chooses the tracks that the vertex finder uses, and weighs each. A client may send any numbers, so every
 * test here fails for a NaN. */
#ifndef TD_KERNELS_VERTICES_TRACKS_H
#define TD_KERNELS_VERTICES_TRACKS_H

#include <float.h>

#include "kernels/fit/args.h"
#include "kernels/maths.h"
#include "kernels/ranges.h"
#include "kernels/sortable.h"
#include "kernels/vertices/args.h"

/* sin(theta) by Taylor's series, or 0 if theta is outside 0 to pi. */
TD_INLINE td_vf td_sin_theta(td_vf theta)
{
    const td_vf x = td_min(theta, TD_PI - theta), x2 = x * x;
    const td_vf tail = 1.0F - x2 * (1.0F / 42) * (1.0F - x2 * (1.0F / 72) * (1.0F - x2 * (1.0F / 110)));
    return td_select(td_less(td_splat(0), x), x * (1.0F - x2 * (1.0F / 6) * (1.0F - x2 * (1.0F / 20) * tail)),
                     td_splat(0));
}

/* Rejects a covariance with a negative or infinite variance, or a correlation beyond 1. A variance of zero
 * was not given. That of q/p may be infinite, since a track in no field has no momentum. `first` is where
 * each element's row starts in `cov`. Also loads the `variances`. */
TD_INLINE td_mask td_is_covariance(const float *cov, td_vi first, td_vf variances[TD_PARAMETERS])
{
    const float rounding = 1.001F; /* lets a correlation of exactly 1 pass */
    td_mask is_sound = td_first_elements(TD_ELEMENTS);
    TD_UNROLL
    for (int i = 0; i < TD_PARAMETERS; i++) {
        const td_vf given = td_gather(cov + TD_VARIANCE_AT(i), first);
        variances[i] = i == TD_Q_OVER_P ? td_min(td_splat(FLT_MAX), given) : given;
        is_sound = is_sound & td_between(td_splat(0), variances[i], td_splat(FLT_MAX));
        TD_UNROLL
        for (int j = 0; j < i; j++) {
            const td_vf covariance = td_gather(cov + TD_VARIANCE_AT(j) + i - j, first);
            is_sound =
                is_sound & td_less_equal(covariance * covariance, variances[j] * variances[i] * rounding);
        }
    }
    return is_sound;
}

/* The pT that a track surely has. It is capped where the curvature could no longer be told from a straight
 * line, so a fake that happens to be straight adds little. Tracks with no measured curvature all count the
 * same, so the vertex with most of them comes first. */
TD_INLINE td_vf td_certain_pt(td_vf sin_theta, td_vf inverse_p, td_vf variance)
{
    const float least_sigmas = 2;     /* by which a curvature must differ from zero to count as measured */
    const float unmeasured_pt = 0.5F; /* GeV; typical of a collision's tracks */
    const td_vf resolved = least_sigmas * td_sqrt(td_abs(variance));
    const td_vf pt = sin_theta / td_max(inverse_p, resolved);
    const td_mask is_measured = td_less(resolved, inverse_p) |
                                (td_less(td_splat(0), inverse_p) & td_less(td_splat(unmeasured_pt), pt));
    return td_select(is_measured, pt, td_splat(unmeasured_pt));
}

/* Rejects a track that starts too far from the beam spot to be a collision's, or whose z0 is too vague to say
 * which. */
TD_INLINE td_mask td_is_from_beam(const td_vertex_cuts *cuts, const td_vf params[TD_PARAMETERS],
                                  td_vf z_variance)
{
    return td_less_equal(td_abs(params[TD_D0]), td_splat(cuts->max_d0)) &
           td_less_equal(td_abs(params[TD_Z0]), td_splat(cuts->max_z0)) &
           td_less_equal(td_abs(params[TD_PHI]), td_splat(FLT_MAX)) & td_less(td_splat(0), z_variance) &
           td_less_equal(z_variance, td_splat(cuts->max_joining_z_error * cuts->max_joining_z_error));
}

/* Whether a track clearly misses the beam line, as one from a decay does. */
TD_INLINE td_mask td_is_displaced(td_vf d0, td_vf variance)
{
    const float beam_offset = 0.9F; /* mm; a client may have measured d0 from the axis, and not the beam */
    const float sigmas = 6;
    return td_less(td_max(td_splat(beam_offset * beam_offset), sigmas * sigmas * variance), d0 * d0);
}

/* Stores the variance, pT squared and spread of `count` tracks from `row`, one in each element. Returns a bit
 * for each track whose fit can be used. */
TD_INLINE uint32_t td_weigh_tracks(const td_vertex_args *args, int64_t row, int count)
{
    const float absurd_pt = 1e4F;     /* GeV; more than any collider gives, so the fit is wrong */
    const float max_vague_pt = 2;     /* GeV; a track with a vague z0 may well be another vertex's */
    const float max_displaced_pt = 1; /* GeV; or two tracks of a decay could make the hardest vertex */
    const td_vertex_cuts *cuts = &args->cuts;
    const td_vi own = td_min_ints(td_element_index(), td_to_bits(td_splat_index(count - 1)));
    td_vf params[TD_PARAMETERS], variances[TD_PARAMETERS];
    TD_UNROLL
    for (int i = 0; i < TD_PARAMETERS; i++)
        params[i] = td_gather(args->params + row * TD_PARAMETERS + i, own * (int32_t)TD_PARAMETERS);
    const td_mask is_sound =
        td_is_covariance(args->cov + row * TD_COVARIANCES, own * (int32_t)TD_COVARIANCES, variances);
    const td_vf sin_theta = td_sin_theta(params[TD_THETA]), inverse_p = td_abs(params[TD_Q_OVER_P]);
    const td_vf certain_pt = td_certain_pt(sin_theta, inverse_p, variances[TD_Q_OVER_P]);

    const td_vf pt = td_min(certain_pt, td_splat(cuts->max_pt)), flight = cuts->z_error_per_gev * pt;
    const td_vf variance = variances[TD_Z0], least_variance = td_splat(cuts->min_z_error * cuts->min_z_error);
    const td_mask is_vague = td_less(td_splat(cuts->max_z_error * cuts->max_z_error), variance);
    const td_vf most_pt =
        td_select(td_is_displaced(params[TD_D0], variances[TD_D0]), td_splat(max_displaced_pt),
                  td_select(is_vague, td_splat(max_vague_pt), pt));
    const td_vf counted_pt = td_min(pt, most_pt);
    td_store_first(args->track_variances + row, td_max(variance, least_variance), count);
    td_store_first(args->track_pt2s + row, counted_pt * counted_pt, count);
    td_store_first(args->track_spreads + row, variance + least_variance + flight * flight, count);
    return td_mask_bits(is_sound & td_is_from_beam(cuts, params, variance) & td_less(td_splat(0), sin_theta) &
                        td_less_equal(cuts->min_pt * inverse_p, sin_theta) &
                        td_less_equal(certain_pt, td_splat(absurd_pt)));
}

/* Writes a track's sort keys. A track that is not used gets an event after the last. */
TD_INLINE void td_describe_track(const td_vertex_args *args, int64_t row, bool has_usable_fit)
{
    const int32_t event = td_range_of(args->first_track, args->event_count, (int32_t)row);
    const int32_t *hits = args->hit_offsets ? args->hit_offsets + row + event : NULL;
    const bool is_used = has_usable_fit && (!hits || hits[1] - hits[0] >= args->cuts.min_hits);
    args->z_keys[row] = td_sortable(args->params[row * TD_PARAMETERS + TD_Z0]);
    args->track_events[row] = is_used ? event : args->event_count;
    args->track_vertex[row] = -1;
}

/* An item is TD_VERTEX_CHUNK tracks. */
TD_INLINE void td_describe_tracks(const td_vertex_args *args, int64_t item, void *unused)
{
    (void)unused;
    const int64_t end = (item + 1) * TD_VERTEX_CHUNK;
    for (int64_t row = item * TD_VERTEX_CHUNK; row < end && row < args->track_count; row += TD_ELEMENTS) {
        const int count =
            row + TD_ELEMENTS <= args->track_count ? TD_ELEMENTS : (int)(args->track_count - row);
        const uint32_t usable = td_weigh_tracks(args, row, count);
        TD_EACH_ELEMENT (element, count)
            td_describe_track(args, row + element, usable >> element & 1);
    }
}

#endif
