/* The Kalman filter of a track that is being followed: predicting it at the next layer, and updating it with
 * a hit. Each element of a vector has one track. */
#ifndef TD_KERNELS_FOLLOWING_FILTER_H
#define TD_KERNELS_FOLLOWING_FILTER_H

#include "kernels/following/search.h"

/* A track at its last hit. Unlike in the fit, the reference `track` is corrected after every hit, so the
 * filter's own deviation is always zero. */
typedef struct {
    td_track_state track;
    td_filter filter;
    td_vf layer, path; /* that hit's layer, and the path through it in radiation lengths */
    td_vf softness;    /* see td_softness */
} td_follower;

/* Replaces the follower by `moved` in the elements of `advances`. */
TD_INLINE void td_advance_elements(td_follower *follower, const td_follower *moved, td_mask advances)
{
    TD_UNROLL
    for (size_t i = 0; i < sizeof *follower / sizeof(td_vf); i++)
        ((td_vf *)follower)[i] = td_select(advances, ((const td_vf *)moved)[i], ((td_vf *)follower)[i]);
}

/* Supposes that an electron has just radiated, so that its q/p grows about `growth` times. An element whose
 * growth is 1 is left as it is. Inwards q/p shrinks instead, and only its error changes. */
TD_INLINE void td_suppose_hard_loss(td_follower *follower, td_vf growth, bool is_outward)
{
    td_follower changed = *follower;
    if (is_outward) {
        changed.track.q_over_p *= growth;
        changed.softness *= growth;
    }
    td_filter_radiate(&changed.filter, 0.5F * changed.softness);
    changed.softness *= 1.5F; /* it may be softer still, and scatter more */
    td_advance_elements(follower, &changed, td_less(td_splat(1), growth));
}

/* Moves a follower to a crossing, with the scattering on the way, and returns its position and errors there.
 * `sign` is 1 outwards and -1 inwards. The caller passes a copy, and keeps it only if the track takes a hit.
 */
TD_INLINE td_prediction td_predict(const td_follow_args *args, td_follower *moved,
                                   const td_crossing *crossing, td_vi first_bin, td_vf ionisation, float sign)
{
    const td_points from = {moved->track.x, moved->track.y, moved->track.z}, to = crossing->point;
    td_prediction p;
    p.layer = td_truncate(td_max(crossing->layer, td_splat(0)));
    p.first_bin = first_bin + p.layer * TD_FOLLOW_PHI_BINS;
    p.is_barrel = td_is_set(TD_GATHER(args->layers, is_barrel, p.layer));

    td_node_step step;
    step.field = td_field_along(&args->geometry, from, to);
    const td_vf path = td_select(td_same(crossing->way, td_splat(0)), td_splat(0), moved->path),
                loss = ionisation * moved->softness;
    td_track_slow(&moved->track, loss * path, sign);
    step.arc = td_track_move(&moved->track, to.x, to.y, step.field);
    const td_gap gap = td_find_gap(&args->geometry, from, to, td_truncate(moved->layer), p.layer,
                                   step.arc.length * td_sqrt(1.0F + step.arc.tau * step.arc.tau));
    td_track_slow(&moved->track, loss * gap.path, sign);
    if (args->geometry.radiates)
        td_filter_radiate(&moved->filter, td_blind_spread(moved->softness, path + gap.path));
    step.layer_power = td_scattering_power(path);
    step.gap_power = td_scattering_power(gap.path);
    step.gap_place = gap.place;
    td_scatter_step(&moved->filter, &step, moved->softness);
    const td_arc back = td_arc_reversed(step.arc);
    td_filter_carry_back(&moved->filter, &back);

    td_vf deviation[TD_DEVIATIONS], root[TD_DEVIATIONS][TD_DEVIATIONS];
    td_filter_solve(&moved->filter, deviation, root);
    p.var_left = p.var_z = p.covariance = td_splat(0);
    TD_UNROLL
    for (int j = 0; j < TD_DEVIATIONS; j++) {
        p.var_left += root[TD_DLEFT][j] * root[TD_DLEFT][j];
        p.var_z += root[TD_DZ][j] * root[TD_DZ][j];
        p.covariance += root[TD_DLEFT][j] * root[TD_DZ][j];
    }
    p.track = moved->track;
    p.curvature = step.arc.curvature;
    return p;
}

TD_INLINE td_points td_hit_point(const td_follow_args *args, td_vi hit)
{
    const td_points point = {td_gather(args->hits.x, hit), td_gather(args->hits.y, hit),
                             td_gather(args->hits.z, hit)};
    return point;
}

/* Moves a follower that is at a layer on to one of its hits, and updates it with that hit. Returns the hit's
 * depth: r in a barrel, z on a disc. */
TD_INLINE td_vf td_take_hit(const td_follow_args *args, td_follower *moved, const td_prediction *p, td_vi hit)
{
    /* A track may look straight by chance, so its scattering allows for the error of q/pT, up to this many
     * per GeV. */
    const float doubt = 0.3F;
    const td_fit_surface *surfaces = args->geometry.surfaces;
    const td_points point = td_hit_point(args, hit);
    const td_field_span field = {td_field_at_rz(&args->geometry, td_radius_of(point), point.z), td_splat(0),
                                 td_splat(0)};
    const td_arc back = td_arc_reversed(td_track_move(&moved->track, point.x, point.y, field));
    td_filter_carry_back(&moved->filter, &back);
    const td_measurement measurement =
        td_measure(&moved->track, point, td_error_axis(&args->geometry, &moved->track, p->layer, point),
                   TD_GATHER(surfaces, var_phi, p->layer), td_gather(args->hits.var_r, hit),
                   td_gather(args->hits.var_z, hit));
    td_filter_update(&moved->filter, &measurement);

    td_vf deviation[TD_DEVIATIONS], root[TD_DEVIATIONS][TD_DEVIATIONS];
    td_filter_solve(&moved->filter, deviation, root);
    td_track_correct(&moved->track, deviation);
    TD_UNROLL
    for (int i = 0; i < TD_DEVIATIONS; i++)
        moved->filter.rows[i][TD_KNOWN] = td_splat(0);
    const td_vf q = moved->track.q_over_p, error = root[TD_DQ][TD_DQ], tau = moved->track.tau;
    moved->softness =
        td_softness(&args->geometry, q * q + td_min(error * error, doubt * doubt / (1.0F + tau * tau)), tau);
    moved->layer = td_to_float(p->layer);
    moved->path =
        TD_GATHER(surfaces, material, p->layer) *
        td_min(td_slant(&moved->track, point, p->is_barrel), TD_GATHER(surfaces, max_slant, p->layer));
    return td_select(p->is_barrel, td_radius(point.x, point.y), point.z);
}

/* Weakens the filter between the passes. The outward pass meets the inward pass's hits again, and would count
 * them twice, so it keeps only enough of their information to steer by. */
TD_INLINE void td_turn_around(td_follower *follower)
{
    const float trust = 0.2F; /* empirical; it makes the errors five times as large */
    TD_UNROLL
    for (int i = 0; i < TD_DEVIATIONS; i++) {
        TD_UNROLL
        for (int j = i; j < TD_DEVIATIONS; j++)
            follower->filter.rows[i][j] *= trust;
    }
}

#endif
