/* Finds the hit of a layer that best continues a track. One track is in each lane. */
#ifndef TD_KERNELS_FOLLOWING_SEARCH_H
#define TD_KERNELS_FOLLOWING_SEARCH_H

#include "kernels/following/index.h"
#include "kernels/following/road.h"

enum { TD_CROSSING_HITS = 4 }; /* the most that overlapping modules give */

/* A track, moved to a layer. */
typedef struct {
    td_track_state track;
    td_vf curvature;
    td_vf var_left, var_z, covariance;
    td_vi layer, first_bin; /* the layer's */
    td_mask is_barrel;
} td_prediction;

/* What a search may not take: banned hits, and those in the modules that the track has hit already. */
typedef struct {
    td_vi bans[TD_BRANCH_BANS];
    td_vf depths[TD_CROSSING_HITS - 1]; /* r in a barrel, z on a disc */
} td_exclusions;

typedef struct {
    td_vf hit; /* an index, as bits */
    td_vf weight;
    td_vf compatible, tried;
} td_best_hit;

/* The hits within reach are `count` from `begin`, going on from the layer's first hit after its last. */
typedef struct {
    td_vi begin, count, layer_end, layer_hits;
} td_hit_window;

TD_INLINE td_vi td_select_ints(td_mask mask, td_vi yes, td_vi no)
{
    return td_to_bits(td_select(mask, td_from_bits(yes), td_from_bits(no)));
}

TD_INLINE td_mask td_is_negative(td_vi value)
{
    return td_equal(value >> 31, -1);
}

TD_INLINE td_hit_window td_open_window(const td_follow_args *args, const td_prediction *p)
{
    const float slack = 0.2F; /* mm, for a hit's own errors and shift */
    const td_track_state *track = &p->track;
    const td_vf r = td_radius(track->x, track->y), sigmas = td_splat(sqrtf(args->cuts.max_chi2));
    const td_vf cos = (track->x * track->cos + track->y * track->sin) / r,
                sin = (track->y * track->cos - track->x * track->sin) / r;
    const td_vf var_phi = TD_GATHER(args->geometry.surfaces, var_phi, p->layer),
                var_r = TD_GATHER(args->geometry.surfaces, var_r, p->layer);
    /* The layer's thickness spreads its hits along the track, which is at an angle to the radius. */
    const td_vf depth = td_abs(TD_GATHER(args->geometry.surfaces, position, p->layer) -
                               td_select(p->is_barrel, r, track->z)) +
                        TD_GATHER(args->layers, half_thickness, p->layer) +
                        td_select(p->is_barrel, td_splat(0), sigmas * td_sqrt(p->var_z));
    const td_vf along = depth / td_abs(td_select(p->is_barrel, cos, track->tau)) + sigmas * td_sqrt(var_r);
    const td_vf reach = sigmas * td_sqrt(p->var_left + var_phi) + along * td_abs(sin) + slack;
    const td_vf half =
        td_min(1.1F * TD_FOLLOW_BINS_PER_RADIAN * reach / r, td_splat(TD_FOLLOW_PHI_BINS / 8.0F));
    /* A turn is added to keep it positive, and the bounds catch a NaN. */
    const td_vf turns = td_splat(TD_FOLLOW_PHI_BINS);
    const td_vf centre =
        turns +
        td_min(td_max((td_atan2(track->y, track->x) + TD_PI) * TD_FOLLOW_BINS_PER_RADIAN, td_splat(0)),
               turns);
    const td_vi first = td_truncate(centre - half) & (TD_FOLLOW_PHI_BINS - 1),
                last = td_truncate(centre + half) & (TD_FOLLOW_PHI_BINS - 1);

    td_hit_window window;
    window.layer_end = td_gather_ints(args->bin_offsets + TD_FOLLOW_PHI_BINS, p->first_bin);
    window.layer_hits = window.layer_end - td_gather_ints(args->bin_offsets, p->first_bin);
    window.begin = td_gather_ints(args->bin_offsets, p->first_bin + first);
    window.count = td_gather_ints(args->bin_offsets + 1, p->first_bin + last) - window.begin +
                   (window.layer_hits & (last - first) >> 31);
    return window;
}

typedef struct {
    td_vf chi2, determinant;
    td_mask is_allowed;
} td_hit_match;

TD_INLINE td_hit_match td_match_hit(const td_follow_args *args, const td_prediction *p,
                                    const td_exclusions *excluded, td_vi hit, td_vf cos, td_vf sin)
{
    const float module_gap = 0.2F; /* mm */
    const td_track_state *track = &p->track;
    const td_vf x = TD_GATHER(args->hits, x, hit), y = TD_GATHER(args->hits, y, hit),
                z = TD_GATHER(args->hits, z, hit);
    const td_vf var_phi = TD_GATHER(args->hits, var_phi, hit), var_r = TD_GATHER(args->hits, var_r, hit);
    const td_vf along = (x - track->x) * track->cos + (y - track->y) * track->sin;
    const td_vf left = td_track_left_of(track, x, y) - 0.5F * p->curvature * along * along,
                up = z - track->z - track->tau * along;
    const td_vf var_left = p->var_left + var_phi * cos * cos + var_r * sin * sin;
    const td_vf var_up = p->var_z + TD_GATHER(args->hits, var_z, hit) +
                         track->tau * track->tau * (var_phi * sin * sin + var_r * cos * cos);
    const td_vf covariance = p->covariance + track->tau * sin * cos * (var_phi - var_r);
    td_hit_match match;
    match.determinant = var_left * var_up - covariance * covariance;
    match.chi2 =
        (left * left * var_up - 2.0F * left * up * covariance + up * up * var_left) / match.determinant;
    match.is_allowed = td_between(td_splat(0), match.chi2, td_splat(args->cuts.max_chi2));
    if (!td_mask_bits(match.is_allowed))
        return match;
    const td_vf depth = td_select(p->is_barrel, td_radius(x, y), z);
    TD_UNROLL
    for (int i = 0; i < TD_CROSSING_HITS - 1; i++)
        match.is_allowed =
            match.is_allowed & td_less(td_splat(module_gap), td_abs(depth - excluded->depths[i]));
    TD_UNROLL
    for (int i = 0; i < TD_BRANCH_BANS; i++)
        match.is_allowed = match.is_allowed & td_is_set(td_abs(td_to_float(hit - excluded->bans[i])));
    return match;
}

/* Searches in the lanes of `searches`. The weight is minus infinity where no hit is compatible. */
TD_INLINE td_best_hit td_search_layer(const td_follow_args *args, const td_prediction *p,
                                      const td_exclusions *excluded, td_mask searches)
{
    const td_vf zero = td_splat(0), r = td_radius(p->track.x, p->track.y);
    const td_vf cos = (p->track.x * p->track.cos + p->track.y * p->track.sin) / r,
                sin = (p->track.y * p->track.cos - p->track.x * p->track.sin) / r;
    const td_hit_window window = td_open_window(args, p);
    td_best_hit best = {zero, zero, zero, td_select(searches, td_to_float(window.count), zero)};
    td_vf least_chi2 = td_splat(INFINITY), determinant = td_splat(1);
    for (int32_t i = 0;; i++) {
        const td_mask is_left = searches & td_is_negative(i - window.count);
        if (!td_mask_bits(is_left))
            break;
        const td_vi next = window.begin + i,
                    wrapped = next - (window.layer_hits & ~((next - window.layer_end) >> 31));
        const td_vi hit = td_select_ints(is_left, wrapped, wrapped & 0);
        const td_hit_match match = td_match_hit(args, p, excluded, hit, cos, sin);
        const td_mask is_best = is_left & match.is_allowed & td_less(match.chi2, least_chi2);
        best.compatible += td_select(is_left & match.is_allowed, td_splat(1), zero);
        best.hit = td_select(is_best, td_from_bits(hit), best.hit);
        least_chi2 = td_select(is_best, match.chi2, least_chi2);
        determinant = td_select(is_best, match.determinant, determinant);
    }
    /* The density of the track's hit over that of the layer's hits. On a disc, z stands for r times tau. */
    const td_vf area = TD_GATHER(args->layers, area, p->layer) *
                       td_select(p->is_barrel, td_splat(1), r * r * td_abs(p->track.tau));
    const td_vf odds = area / (2 * TD_PI * td_sqrt(determinant) * td_to_float(window.layer_hits));
    best.weight = td_log(td_min(td_max(odds, td_splat(1e-9F)), td_splat(1e9F))) - 0.5F * least_chi2;
    return best;
}

#endif
