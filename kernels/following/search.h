/* Searches the layer that a followed track has been moved to, by kernels/hit_search.h. Each element of a
 * vector has one track. */
#ifndef TD_KERNELS_FOLLOWING_SEARCH_H
#define TD_KERNELS_FOLLOWING_SEARCH_H

#include "kernels/following/index.h"
#include "kernels/following/road.h"
#include "kernels/hit_search.h"

enum { TD_CROSSING_HITS = TD_SEARCH_DEPTHS + 1 }; /* the most hits in one layer, where modules overlap */

/* A track that has been moved to a layer, with the covariance of its position there, in mm^2. */
typedef struct {
    td_track_state track;
    td_vf curvature;
    td_vf var_left, var_z, covariance;
    td_vi layer, first_bin; /* first_bin is that layer's, in the hit index */
    td_mask is_barrel;
} td_prediction;

/* What a search may not take: banned hits, and those in the modules that the track has hit already. */
typedef struct {
    td_vi bans[TD_BRANCH_BANS];
    td_vf depths[TD_SEARCH_DEPTHS]; /* r in a barrel, z on a disc */
} td_exclusions;

typedef struct {
    td_vf hit;               /* an index, as bits */
    td_vf chi2;              /* infinite where no hit is compatible */
    td_vf weight;            /* minus infinity where no hit is compatible */
    td_vf compatible, tried; /* the number of hits that match, and the work of the search */
    td_mask was_read_out;
} td_next_hit;

/* How far along phi from the prediction a matching hit can be, in mm. Hits further off are not tried. */
TD_INLINE td_vf td_reach_of(const td_follow_args *args, const td_prediction *p, const td_sought_hit *sought,
                            td_vf r)
{
    const float slack = 0.2F; /* mm, for a hit's own errors and shift */
    const td_vf sigmas = td_splat(sqrtf(args->cuts.max_chi2));
    /* The layer's thickness spreads its hits along the track, which is at an angle to the radius. */
    const td_vf depth = td_abs(TD_GATHER(args->geometry.surfaces, position, p->layer) -
                               td_select(p->is_barrel, r, p->track.z)) +
                        TD_GATHER(args->layers, half_thickness, p->layer) +
                        td_select(p->is_barrel, td_splat(0), sigmas * td_sqrt(p->var_z));
    const td_vf along = depth / td_abs(td_select(p->is_barrel, sought->radial_cos, p->track.tau)) +
                        sigmas * td_sqrt(TD_GATHER(args->geometry.surfaces, var_r, p->layer));
    return sigmas * td_sqrt(p->var_left + sought->hit_var_phi) + along * td_abs(sought->radial_sin) + slack;
}

/* Turns the errors of a sought hit from the radius to the strips where it is predicted. Returns how much
 * further along phi that lets it lie, in mm. */
TD_INLINE td_vf td_tilt_errors(const td_follow_args *args, const td_prediction *p, td_sought_hit *sought)
{
    const td_points point = {sought->x, sought->y, sought->z};
    const td_vf tilt = td_strip_tilt_at(&args->geometry, p->layer, point);
    const td_incidence radial = {sought->radial_cos, sought->radial_sin, sought->tau},
                       axis = td_tilt_incidence(radial, tilt);
    sought->radial_cos = axis.cos;
    sought->radial_sin = axis.sin;
    return td_abs(tilt) * td_sqrt(args->cuts.max_chi2 * TD_GATHER(args->geometry.surfaces, var_r, p->layer));
}

/* Finds the best hit, and its weight, for each track where `searches` is true. */
TD_INLINE td_next_hit td_search_layer(const td_follow_args *args, const td_prediction *p,
                                      const td_exclusions *excluded, td_mask searches,
                                      td_search_columns *columns)
{
    const td_track_state *track = &p->track;
    const td_vf r = td_radius(track->x, track->y);
    td_sought_hit sought = {track->x,
                            track->y,
                            track->z,
                            track->cos,
                            track->sin,
                            track->tau,
                            p->curvature,
                            (track->x * track->cos + track->y * track->sin) / r,
                            (track->y * track->cos - track->x * track->sin) / r,
                            p->var_left,
                            p->var_z,
                            p->covariance,
                            TD_GATHER(args->geometry.surfaces, var_phi, p->layer),
                            td_select(p->is_barrel, td_splat(1), td_splat(0)),
                            {td_from_bits(excluded->bans[0]), td_from_bits(excluded->bans[1])},
                            {excluded->depths[0], excluded->depths[1], excluded->depths[2]}};
    td_vf reach = td_reach_of(args, p, &sought, r);
    if (args->geometry.strip_rings)
        reach += td_tilt_errors(args, p, &sought);
    const td_hit_window window = td_open_window(&args->hits, p->first_bin, track->x, track->y, r, reach);
    const td_best_hit best =
        td_search_hits(&args->hits, &sought, &window, td_mask_bits(searches), args->cuts.max_chi2, columns);
    const td_next_hit next = {
        best.hit,
        best.chi2,
        td_hit_weight(&sought, &window, &best, TD_GATHER(args->layers, area, p->layer), r),
        best.compatible,
        td_select(searches, td_search_work(&window, &best, args->cuts.max_work), td_splat(0)),
        td_was_read_out(&args->hits, p->first_bin, &window,
                        td_mean_layer_hits(&args->hits, p->first_bin - p->layer * TD_FOLLOW_PHI_BINS,
                                           args->layer_count))};
    return next;
}

#endif
