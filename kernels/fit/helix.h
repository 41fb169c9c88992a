/* Moves tracks through a solenoid's field, one in each element.
 *
 * A track is moved to where it passes a point most closely in the transverse plane. That is one operation for
 * barrels, discs and the beam line, and unlike an intersection with a surface it always has an answer. */
#ifndef TD_KERNELS_FIT_HELIX_H
#define TD_KERNELS_FIT_HELIX_H

#include "kernels/fit/field.h"

typedef struct {
    td_vf x, y, z;
    td_vf cos, sin, tau; /* of phi; cot(theta) */
    td_vf q_over_p;
} td_track_state;

/* How a nearby track differs from a td_track_state, in the upright plane across it: in z, to the left, and in
 * phi, tau and q/p. */
enum { TD_DZ, TD_DLEFT, TD_DPHI, TD_DTAU, TD_DQ, TD_DEVIATIONS };

/* The stretch of helix that a move covered. */
typedef struct {
    td_vf length;          /* transverse; negative if it went backwards */
    td_vf curvature;       /* positive to the left */
    td_vf by_tau, by_q;    /* the curvature's derivatives */
    td_vf ahead, cos, tau; /* sin(turn) / curvature, cos(turn), and the track's tau */
    td_vf left_by_q;       /* what the rise of the field adds to that derivative */
} td_arc;

/* (1 - cos(turn)) / curvature^2, in a form that suits straight tracks. */
TD_INLINE td_vf td_arc_sag(const td_arc *arc)
{
    return td_select(td_less(arc->cos, td_splat(0)), (1.0F - arc->cos) / (arc->curvature * arc->curvature),
                     arc->ahead * arc->ahead / (1.0F + arc->cos));
}

TD_INLINE td_arc td_arc_reversed(td_arc arc)
{
    arc.length = -arc.length;
    arc.ahead = -arc.ahead;
    arc.left_by_q = -arc.left_by_q;
    return arc;
}

/* Turns the direction by the angle of (cos, sin), which need not be a unit vector. */
TD_INLINE void td_track_turn(td_track_state *track, td_vf cos, td_vf sin)
{
    const td_vf x = track->cos * cos - track->sin * sin, y = track->sin * cos + track->cos * sin;
    const td_vf scale = 1.0F / td_sqrt(x * x + y * y);
    track->cos = x * scale;
    track->sin = y * scale;
}

/* How far (x, y) lies to the left of the track's line. */
TD_INLINE td_vf td_track_left_of(const td_track_state *track, td_vf x, td_vf y)
{
    return (y - track->y) * track->cos - (x - track->x) * track->sin;
}

/* Goes forwards or backwards, by at most half a turn. */
TD_INLINE td_arc td_track_move(td_track_state *track, td_vf x, td_vf y, td_field_span field)
{
    const td_vf straight = td_splat(1e-10F); /* 0.01 um of sagitta in a metre */
    const td_vf secant2 = 1.0F + track->tau * track->tau;
    td_arc arc;
    arc.tau = track->tau;
    const td_vf per_tesla = -(float)TD_GEV_PER_TESLA_MM * td_sqrt(secant2);
    arc.by_q = per_tesla * field.mean;
    const td_vf exact = arc.by_q * track->q_over_p;
    const td_vf k = arc.curvature = td_select(td_less(td_abs(exact), straight), straight, exact);
    arc.by_tau = k * track->tau / secant2;

    const td_vf along = (x - track->x) * track->cos + (y - track->y) * track->sin;
    const td_vf sin = k * along, cos = 1.0F - k * td_track_left_of(track, x, y);
    const td_vf scale = 1.0F / td_sqrt(sin * sin + cos * cos);
    arc.length = td_atan2(sin, cos) / k;
    arc.ahead = along * scale;
    arc.cos = cos * scale;

    const td_vf left = k * td_arc_sag(&arc);
    track->x += arc.ahead * track->cos - left * track->sin;
    track->y += arc.ahead * track->sin + left * track->cos;
    track->z += arc.length * track->tau;
    td_track_turn(track, cos, sin);

    /* A rising field bends the track later than its mean would, but as far. */
    const td_vf late = per_tesla * field.rise * track->q_over_p * arc.length * arc.length * (1.0F / 12);
    track->x += late * track->sin;
    track->y -= late * track->cos;
    arc.left_by_q = per_tesla * field.steep_rise * arc.length * arc.length * (-1.0F / 12);
    return arc;
}

TD_INLINE void td_track_correct(td_track_state *track, const td_vf deviation[TD_DEVIATIONS])
{
    const td_vf turn = deviation[TD_DPHI];
    track->x -= deviation[TD_DLEFT] * track->sin;
    track->y += deviation[TD_DLEFT] * track->cos;
    track->z += deviation[TD_DZ];
    td_track_turn(track, 1.0F - turn * turn * (1.0F / 3), turn);
    track->tau += deviation[TD_DTAU];
    track->q_over_p += deviation[TD_DQ];
}

/* The helix through three points, at the first. With no field, the track is taken to be stiff. */
TD_INLINE td_track_state td_track_through(td_points first, td_points middle, td_points last, td_vf field)
{
    const td_vf ax = middle.x - first.x, ay = middle.y - first.y, bx = last.x - middle.x,
                by = last.y - middle.y, cx = last.x - first.x, cy = last.y - first.y;
    const td_vf a = td_sqrt(ax * ax + ay * ay), b = td_sqrt(bx * bx + by * by),
                c = td_sqrt(cx * cx + cy * cy);
    const td_vf k = 2.0F * (ax * by - ay * bx) / (a * b * c);

    /* A chord is turned from its tangents by half of its arc's turn. */
    const td_vf sin_a = 0.5F * k * a, cos_a = td_sqrt(td_max(1.0F - sin_a * sin_a, td_splat(0)));
    const td_vf sin_b = 0.5F * k * b, cos_b = td_sqrt(td_max(1.0F - sin_b * sin_b, td_splat(0)));
    const td_vf length = td_select(td_less(td_abs(k * c), td_splat(1e-4F)), a + b,
                                   2.0F * (td_atan2(sin_a, cos_a) + td_atan2(sin_b, cos_b)) / k);
    const td_vf tau = (last.z - first.z) / length;
    const td_vf q_over_pt = -k * field / ((float)TD_GEV_PER_TESLA_MM * (field * field + 1e-8F));
    td_track_state track = {first.x, first.y, first.z, ax, ay, tau, q_over_pt / td_sqrt(1.0F + tau * tau)};
    td_track_turn(&track, cos_a, -sin_a);
    return track;
}

#endif
