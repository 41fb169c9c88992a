/* The Kalman fit of candidates. A vector holds candidates with the same number of hits, one in each element.
 *
 * The filters are linear about a
 * reference helix. The first pass takes one through three of the hits, and the second takes the first's
 * result. The second pass filters in both directions, so that each hit can be compared with what all of the
 * others say. */
#ifndef TD_KERNELS_FIT_FIT_H
#define TD_KERNELS_FIT_FIT_H

#include "kernels/fit/material.h"
#include "kernels/fit/residuals.h"
#include "kernels/fit/selection.h"
#include "kernels/fit/strips.h"
#include "kernels/list.h"

/* The squared distance in x-y. */
TD_INLINE td_vf td_distance2(td_points a, td_points b)
{
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}

/* Takes the reference to the beam line, through the field between that and the first hit. */
TD_INLINE td_arc td_move_to_beam(const td_fit_geometry *geometry, td_fitting *fit)
{
    const td_points beam = td_node_point(fit, 0);
    return td_track_move(&fit->perigee, beam.x, beam.y,
                         td_field_along(geometry, td_node_point(fit, 1), beam));
}

/* Sets the scattering by the mean square of q/p, since a short track may look straight by chance. `error` is
 * that of the reference's q/p. */
TD_INLINE void td_set_softness(const td_fit_geometry *geometry, td_fitting *fit, td_vf error)
{
    const float most_error = 1;
    const td_vf q = fit->perigee.q_over_p, doubt = td_min(td_abs(error), td_splat(most_error));
    fit->doubt2 = doubt * doubt;
    fit->softness =
        fit->radiates ? td_splat(1) : td_softness(geometry, q * q + fit->doubt2, fit->perigee.tau);
}

/* Starts the reference as the helix through the two end hits and the hit that is farthest from both. */
TD_INLINE void td_seed_reference(const td_fit_geometry *geometry, td_fitting *fit)
{
    const td_points first = td_node_point(fit, 1), last = td_node_point(fit, fit->hit_count);
    td_points middle = first;
    td_vf best = td_splat(0);
    for (int node = 2; node < fit->hit_count; node++) {
        const td_points point = td_node_point(fit, node);
        const td_vf spread = td_distance2(first, point) * td_distance2(point, last);
        const td_mask better = td_less(best, spread);
        best = td_select(better, spread, best);
        middle.x = td_select(better, point.x, middle.x);
        middle.y = td_select(better, point.y, middle.y);
    }
    const td_vf field = td_field_at_rz(geometry, td_radius_of(middle), 0.5F * (first.z + last.z));
    fit->perigee = td_track_through(first, middle, last, field);
    td_set_softness(geometry, fit, td_splat(0));
    td_move_to_beam(geometry, fit);
}

/* Stores a hit as a measurement of the reference, which has been moved to it. */
TD_INLINE void td_measure_node(const td_fit_geometry *geometry, const td_fitting *fit, int node,
                               const td_track_state *track, const td_node_hit *hit)
{
    const td_measurement measurement =
        td_measure(track, hit->point, td_error_axis(geometry, track, td_truncate(hit->layer), hit->point),
                   hit->var_phi, hit->var_r, hit->var_z);
    TD_PUT(fit, node, measurement, measurement);
    if (fit->finds_residuals) {
        const td_incidence incidence = td_incidence_at(track, hit->point);
        TD_PUT(fit, node, incidence, incidence);
    }
}

/* Finds the gap of a step that the reference has just taken. */
TD_INLINE void td_look_up_material(const td_fit_geometry *geometry, const td_node_hit *from,
                                   const td_node_hit *to, td_node_step *step, td_step_paths *paths)
{
    const td_gap gap =
        td_find_gap(geometry, from->point, to->point, td_truncate(from->layer), td_truncate(to->layer),
                    step->arc.length * td_sqrt(1.0F + step->arc.tau * step->arc.tau));
    paths->gap = gap.path;
    step->gap_place = gap.place;
}

/* Stores the radiation of an electron's step, which the reference has just taken. Its momentum may differ
 * greatly from one step to the next, so each step's powers get their own softness. */
TD_INLINE void td_note_radiation(const td_fit_geometry *geometry, const td_fitting *fit, int node,
                                 const td_track_state *track, td_radiation radiation, td_node_step *step)
{
    const td_vf q = radiation.q_over_p = track->q_over_p,
                softness = td_softness(geometry, q * q + fit->doubt2, track->tau);
    step->layer_power *= softness;
    step->gap_power *= softness;
    TD_PUT(fit, node, radiation, radiation);
}

/* Moves the reference past every hit, and stores each node's step and measurement. The field and the material
 * are looked up only in the first pass, which so does not slow the reference for a gap. */
TD_INLINE void td_follow_reference(const td_fit_geometry *geometry, const td_fitting *fit, bool is_first)
{
    const td_vf zero = td_splat(0);
    td_track_state track = fit->perigee;
    const td_vf ionisation = td_ionisation(geometry, track.q_over_p);
    td_node_hit from, to;
    TD_GET(fit, 0, hit, from);
    td_vf path = zero; /* through the layer of `from` */
    for (int node = 0; node < fit->hit_count; node++, from = to) {
        td_node_step step;
        td_step_paths paths;
        td_radiation radiation = {zero, zero, zero};
        TD_GET(fit, node + 1, hit, to);
        if (is_first) {
            step.field = td_field_along(geometry, from.point, to.point);
            step.gap_place = paths.gap = zero;
            /* A layer acts once, after the last of its hits, unless the track curls round and comes back to
             * it. */
            const float one_crossing = 80; /* mm */
            paths.layer = td_select(
                td_equal(td_truncate(from.layer - to.layer), 0) &
                    td_less(td_distance2(from.point, to.point), td_splat(one_crossing * one_crossing)),
                zero, path);
        } else {
            TD_GET(fit, node, step, step);
            TD_GET(fit, node, paths, paths);
        }
        if (fit->radiates && !is_first) {
            TD_GET(fit, node, radiation, radiation);
            track.q_over_p += radiation.jump;
        }
        const td_vf loss = ionisation * (fit->radiates ? td_abs(track.q_over_p) : fit->softness);
        const td_vf late_path = paths.gap * step.gap_place;
        td_track_slow(&track, loss * (paths.layer + paths.gap - late_path), 1);
        step.arc = td_track_move(&track, to.point.x, to.point.y, step.field);
        td_track_slow(&track, loss * late_path, 1);
        if (is_first) {
            from.point.z = node == 0 ? fit->perigee.z : from.point.z;
            td_look_up_material(geometry, &from, &to, &step, &paths);
            TD_PUT(fit, node, paths, paths);
            path =
                to.material * td_min(td_slant(&track, to.point, td_less(zero, to.is_barrel)), to.max_slant);
        }
        if (is_first || fit->radiates) {
            step.layer_power = td_scattering_power(paths.layer);
            step.gap_power = td_scattering_power(paths.gap);
        }
        if (fit->radiates) {
            const float boldness = 3; /* at first, any step may have lost much of the energy */
            if (is_first)
                radiation.spread = boldness * td_blind_spread(track.q_over_p, paths.layer + paths.gap);
            td_note_radiation(geometry, fit, node, &track, radiation, &step);
        }
        TD_PUT(fit, node, step, step);
        td_measure_node(geometry, fit, node + 1, &track, &to);
    }
}

/* Adds a step's scattering to a filter at the step's start. An element with no material keeps its filter bit
 * for bit, so that a track's result does not depend on the others in its vector. */
TD_INLINE void td_scatter_step(td_filter *filter, const td_node_step *step, td_vf softness)
{
    for (int is_gap = 0; is_gap < 2; is_gap++) {
        const td_vf angle = softness * (is_gap ? step->gap_power : step->layer_power);
        const td_mask scatters = td_less(td_splat(0), angle);
        if (!td_mask_bits(scatters))
            continue;
        td_filter blurred = *filter;
        td_filter_scatter(&blurred, &step->arc, angle,
                          is_gap ? step->gap_place * step->arc.length : td_splat(0));
        TD_UNROLL
        for (int i = 0; i <= TD_DTAU; i++) {
            TD_UNROLL
            for (int j = i; j < TD_ROW; j++)
                filter->rows[i][j] = td_select(scatters, blurred.rows[i][j], filter->rows[i][j]);
        }
    }
}

/* Filters from the first hit to the last, and stores each node's `inner_hits`. */
TD_INLINE void td_filter_outwards(const td_fitting *fit)
{
    td_filter filter = td_filter_start();
    TD_PUT(fit, 1, inner_hits, filter);
    for (int node = 1; node < fit->hit_count; node++) {
        td_measurement measurement;
        td_node_step step;
        TD_GET(fit, node, measurement, measurement);
        TD_GET(fit, node, step, step);
        td_filter_update(&filter, &measurement);
        if (fit->radiates) {
            td_radiation radiation;
            TD_GET(fit, node, radiation, radiation);
            td_filter_radiate(&filter, radiation.spread);
        }
        td_scatter_step(&filter, &step, fit->softness);
        const td_arc back = td_arc_reversed(step.arc);
        td_filter_carry_back(&filter, &back);
        TD_PUT(fit, node + 1, inner_hits, filter);
    }
}

/* Takes an electron's filter back across the jump at a node. With `revises`, which needs td_filter_outwards
 * first, it first revises that jump, for this filter and for the next pass. */
TD_INLINE void td_cross_jump(const td_fitting *fit, int node, bool revises, td_filter *filter)
{
    td_radiation radiation;
    TD_GET(fit, node, radiation, radiation);
    if (revises) {
        td_filter before = td_filter_start();
        if (node > 0) {
            td_measurement measurement;
            TD_GET(fit, node, inner_hits, before);
            TD_GET(fit, node, measurement, measurement);
            td_filter_update(&before, &measurement);
        }
        td_step_paths paths;
        TD_GET(fit, node, paths, paths);
        const td_vf old_jump = radiation.jump;
        radiation = td_revise_radiation(radiation, td_measure_jump(&before, filter), paths.layer + paths.gap);
        TD_PUT(fit, node, radiation, radiation);
        td_filter_undo_jump(filter, radiation.jump - old_jump);
    }
    td_filter_radiate(filter, radiation.spread);
}

/* Filters from the last hit to the beam line, returns the filter there, and sets the chi2 in `result`. With
 * `finds_worst`, which needs td_filter_outwards first, it also finds the hit that agrees least with all the
 * others. */
TD_INLINE td_filter td_filter_inwards(const td_fitting *fit, bool finds_worst, td_vf result[TD_FIT_FIELDS])
{
    td_filter filter = td_filter_start();
    result[TD_FIT_CHI2] = result[TD_FIT_WORST_CHI2] = result[TD_FIT_WORST_HIT] = td_splat(0);
    for (int node = fit->hit_count; node > 0; node--) {
        td_measurement measurement;
        TD_GET(fit, node, measurement, measurement);
        if (finds_worst) {
            td_filter others;
            TD_GET(fit, node, inner_hits, others);
            td_filter_merge(&others, filter);
            if (fit->finds_residuals)
                td_find_residual(fit, node, &others, &measurement);
            const td_vf chi2 = td_filter_update(&others, &measurement);
            const td_mask worse = td_less(result[TD_FIT_WORST_CHI2], chi2);
            result[TD_FIT_WORST_CHI2] = td_select(worse, chi2, result[TD_FIT_WORST_CHI2]);
            result[TD_FIT_WORST_HIT] =
                td_select(worse, td_splat((float)(node - 1)), result[TD_FIT_WORST_HIT]);
        }
        result[TD_FIT_CHI2] += td_filter_update(&filter, &measurement);
        td_node_step step;
        TD_GET(fit, node - 1, step, step);
        td_filter_carry_back(&filter, &step.arc);
        td_scatter_step(&filter, &step, fit->softness);
        if (fit->radiates)
            td_cross_jump(fit, node - 1, !finds_worst, &filter);
    }
    return filter;
}

/* Writes the perigee parameters and their covariance to `result`. `root` is from td_filter_solve. */
TD_INLINE void td_describe_perigee(const td_fitting *fit, td_vf curvature,
                                   td_vf root[TD_DEVIATIONS][TD_DEVIATIONS], td_vf result[TD_FIT_FIELDS])
{
    const td_track_state *track = &fit->perigee;
    const td_points beam = td_node_point(fit, 0);
    const td_vf d0 = result[TD_D0] = -td_track_left_of(track, beam.x, beam.y);
    result[TD_Z0] = track->z;
    result[TD_PHI] = td_atan2(track->sin, track->cos);
    result[TD_THETA] = td_atan2(td_splat(1), track->tau);
    result[TD_Q_OVER_P] = track->q_over_p;
    result[TD_FIT_TAU] = track->tau;

    /* A change of direction slides the perigee along the track. */
    const td_vf phi_by_phi = 1.0F / (1.0F + curvature * d0),
                theta_by_tau = -1.0F / (1.0F + track->tau * track->tau);
    td_vf rows[TD_PARAMETERS][TD_DEVIATIONS];
    TD_UNROLL
    for (int j = 0; j < TD_DEVIATIONS; j++) {
        rows[TD_D0][j] = root[TD_DLEFT][j];
        rows[TD_PHI][j] = root[TD_DPHI][j] * phi_by_phi;
        rows[TD_Z0][j] = root[TD_DZ][j] - rows[TD_PHI][j] * d0 * track->tau;
        rows[TD_THETA][j] = root[TD_DTAU][j] * theta_by_tau;
        rows[TD_Q_OVER_P][j] = root[TD_DQ][j];
    }
    td_vf *entry = result + TD_FIT_COVARIANCE;
    for (int a = 0; a < TD_PARAMETERS; a++)
        for (int b = a; b < TD_PARAMETERS; b++, entry++) {
            *entry = td_splat(0);
            for (int j = 0; j < TD_DEVIATIONS; j++)
                *entry += rows[a][j] * rows[b][j];
        }
}

/* Runs every pass on the candidates in the nodes. */
TD_INLINE void td_fit_elements(const td_fit_geometry *geometry, td_fitting *fit, td_vf result[TD_FIT_FIELDS])
{
    td_seed_reference(geometry, fit);
    const int passes = fit->radiates ? 5 : 2;
    for (int pass = 1;; pass++) {
        const bool is_last = pass == passes;
        td_follow_reference(geometry, fit, pass == 1);
        if (is_last || fit->radiates)
            td_filter_outwards(fit);
        const td_filter filter = td_filter_inwards(fit, is_last, result);
        td_vf deviation[TD_DEVIATIONS], root[TD_DEVIATIONS][TD_DEVIATIONS];
        td_filter_solve(&filter, deviation, root);
        td_track_correct(&fit->perigee, deviation);
        const td_arc arc = td_move_to_beam(geometry, fit);
        if (is_last) {
            td_describe_perigee(fit, arc.curvature, root, result);
            return;
        }
        td_set_softness(geometry, fit, root[TD_DQ][TD_DQ]);
    }
}

/* Fits and judges `count` candidates of one length, from place `at` in this round's order. */
TD_INLINE void td_fit_places(const td_fit_args *args, td_fitting *fit, int32_t at, int32_t count)
{
    /* Spare elements repeat the last candidate. */
    const td_vi element = td_truncate(td_min(td_to_float(td_element_index()), td_splat((float)(count - 1))));
    td_vf result[TD_FIT_FIELDS];
    td_gather_nodes(args, fit, td_gather_ints(td_fit_order(args, args->round) + at, element));
    td_fit_elements(&args->geometry, fit, result);
    for (int field = 0; field < TD_FIT_FIELDS; field++)
        td_store_first(args->fresh + (int64_t)field * args->count + at, result[field], count);
    td_sync_elements(); /* td_judge_track moves hits that the spare elements have been reading */
    TD_EACH_ELEMENT (own, count) {
        if (fit->finds_residuals)
            td_keep_residuals(args, fit, own, td_fit_order(args, args->round)[at + own]);
        td_judge_track(args, at + own);
    }
    td_sync_elements();
}

/* One round of the fit. An item is a worker, which takes a vector's worth of `order` at a time until none is
 * left. A chunk that spans several lengths is fitted in parts. */
TD_INLINE void td_fit_round(const td_fit_args *args, int64_t worker, bool radiates)
{
    td_fitting fit;
    fit.radiates = radiates;
    fit.workspace = args->workspaces + worker * TD_FIT_WORKSPACE(args);
    fit.finds_residuals = args->residuals != NULL;
    int32_t *next_chunk = args->next_chunk + args->round;
    for (;;) {
        int32_t at = args->by_length[1] +
                     TD_ELEMENTS * td_from_leader(td_is_leader() ? td_atomic_add(next_chunk, 1) : 0);
        if (at >= args->count)
            return;
        const int32_t chunk_end = at + TD_ELEMENTS;
        while (at < chunk_end && at < args->count) {
            const int32_t length = args->lengths[args->order[at]], span_end = args->by_length[length + 1];
            const int32_t open_end =
                args->round == 0 ? span_end
                                 : args->by_length[length] + *td_refits(args, args->round - 1, length);
            const int32_t count = (open_end < chunk_end ? open_end : chunk_end) - at;
            fit.hit_count = length - args->round;
            if (count > 0)
                td_fit_places(args, &fit, at, count);
            at = span_end;
        }
    }
}

TD_INLINE void td_fit_candidates(const td_fit_args *args, int64_t worker, td_no_scratch *scratch)
{
    (void)scratch;
    td_fit_round(args, worker, false);
}

TD_INLINE void td_fit_electrons(const td_fit_args *args, int64_t worker, td_no_scratch *scratch)
{
    (void)scratch;
    td_fit_round(args, worker, true);
}

#endif
