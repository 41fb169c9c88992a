/* Moves tracks along helices through a solenoid's field. Each element of a vector has one track.
 *
 * A track is moved to where it passes a point most closely in x-y. That is one operation for barrels, discs
 * and the beam line, and unlike an intersection with a surface it always has an answer. */
#ifndef TD_KERNELS_FIT_HELIX_H
#define TD_KERNELS_FIT_HELIX_H

#include "kernels/fit/field.h"

typedef struct {
    td_vf x, y, z;       /* mm */
    td_vf cos, sin, tau; /* cos(phi), sin(phi) and cot(theta) */
    td_vf q_over_p;      /* 1/GeV */
} td_track_state;

/* The five deviations of a nearby track from a td_track_state: in z, to the left in x-y, and in phi, tau and
 * q/p. They are taken in the plane that is parallel to z and at right angles to the track's direction in
 * x-y. */
enum { TD_DZ, TD_DLEFT, TD_DPHI, TD_DTAU, TD_DQ, TD_DEVIATIONS };

/* The stretch of helix that a move covered. */
typedef struct {
    td_vf length;          /* mm in x-y; negative if the move went backwards */
    td_vf curvature;       /* 1/mm; positive to the left */
    td_vf by_tau, by_q;    /* the curvature's derivatives by tau and by q/p */
    td_vf ahead, cos, tau; /* sin(turn) / curvature, cos(turn), and the track's tau */
    td_vf left_by_q;       /* what the field's rise adds to the derivative of the leftward offset by q/p */
} td_arc;

/* (1 - cos(turn)) / curvature^2, in a form that keeps its precision for straight tracks. */
TD_INLINE td_vf td_arc_sag(const td_arc *arc)
{
    return td_select(td_less(arc->cos, td_splat(0)), (1.0F - arc->cos) / (arc->curvature * arc->curvature),
                     arc->ahead * arc->ahead / (1.0F + arc->cos));
}

/* The same arc, from its end to its start. */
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

/* How far (x, y) lies to the left of the track's tangent, in mm. */
TD_INLINE td_vf td_track_left_of(const td_track_state *track, td_vf x, td_vf y)
{
    return (y - track->y) * track->cos - (x - track->x) * track->sin;
}

/* Moves a track to where it passes (x, y) most closely: forwards or backwards, by at most half a turn. */
TD_INLINE td_arc td_track_move(td_track_state *track, td_vf x, td_vf y, td_field_span field)
{
    const td_vf straight = td_splat(1e-10F); /* the least curvature, in 1/mm: 0.01 um of sagitta in a metre */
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

    /* A rising field turns the track as far as its mean would, but later. That leaves it to one side, by a
     * twelfth of the change in curvature times the squared length. */
    const td_vf late = per_tesla * field.rise * track->q_over_p * arc.length * arc.length * (1.0F / 12);
    track->x += late * track->sin;
    track->y -= late * track->cos;
    arc.left_by_q = per_tesla * field.steep_rise * arc.length * arc.length * (-1.0F / 12);
    return arc;
}

/* Adds the deviations that a filter found to a track. */
TD_INLINE void td_track_correct(td_track_state *track, const td_vf deviation[TD_DEVIATIONS])
{
    const td_vf turn = deviation[TD_DPHI];
    track->x -= deviation[TD_DLEFT] * track->sin;
    track->y += deviation[TD_DLEFT] * track->cos;
    track->z += deviation[TD_DZ];
    /* turn / (1 - turn^2 / 3) is tan(turn) to third order. */
    td_track_turn(track, 1.0F - turn * turn * (1.0F / 3), turn);
    track->tau += deviation[TD_DTAU];
    track->q_over_p += deviation[TD_DQ];
}

/* The helix through three points, at the first of them. In no field, its q/p is 0. */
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
    const float least_turn = 1e-4F;   /* radians; below it, arcs equal their chords and k may be 0 */
    const float least_field2 = 1e-8F; /* tesla^2; makes q/pT 0, and not a NaN, in no field */
    const td_vf length = td_select(td_less(td_abs(k * c), td_splat(least_turn)), a + b,
                                   2.0F * (td_atan2(sin_a, cos_a) + td_atan2(sin_b, cos_b)) / k);
    const td_vf tau = (last.z - first.z) / length;
    const td_vf q_over_pt = -k * field / ((float)TD_GEV_PER_TESLA_MM * (field * field + least_field2));
    td_track_state track = {first.x, first.y, first.z, ax, ay, tau, q_over_pt / td_sqrt(1.0F + tau * tau)};
    td_track_turn(&track, cos_a, -sin_a);
    return track;
}

#endif
