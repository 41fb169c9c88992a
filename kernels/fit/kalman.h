/* The steps of a Kalman filter, which the fit and track following share. Each element of a vector has one
 * track.
 *
 * It is a square-root information filter (Bierman, "Factorization Methods for Discrete Sequential
 * Estimation", 1977). What is known of a track's deviation x from a reference track is a triangular system R
 * x = y, each of whose rows has an error of 1. Every step is a few plane rotations of those rows. So the
 * filter needs no starting covariance, subtracts no variances, and is sound in single precision. */
#ifndef TD_KERNELS_FIT_KALMAN_H
#define TD_KERNELS_FIT_KALMAN_H

#include "kernels/fit/helix.h"

/* A row has TD_ROW entries: five of R, and then that of y, at TD_KNOWN. */
enum { TD_KNOWN = TD_DEVIATIONS, TD_ROW };

typedef struct {
    td_vf rows[TD_DEVIATIONS][TD_ROW];
} td_filter;

/* A hit as two independent measurements with errors of 1: left * left_weight, and (z - shear * left) *
 * z_weight. `shear` removes the correlation between the two. */
typedef struct {
    td_vf left, z; /* the hit's offset from the reference track, in mm */
    td_vf left_weight, z_weight, shear;
} td_measurement;

/* A filter that knows next to nothing, but enough to keep R invertible. */
TD_INLINE td_filter td_filter_start(void)
{
    /* 1 over the errors: 10 m in position, 100 radians in phi, and 1000 in tau. */
    const float weights[TD_DEVIATIONS] = {1e-4F, 1e-4F, 1e-2F, 1e-3F, 1 / TD_UNKNOWN_Q_OVER_P};
    td_filter filter;
    TD_UNROLL
    for (int i = 0; i < TD_DEVIATIONS; i++) {
        TD_UNROLL
        for (int j = 0; j < TD_ROW; j++)
            filter.rows[i][j] = td_splat(i == j ? weights[i] : 0);
    }
    return filter;
}

/* One Givens rotation. It finds the rotation that moves all of `lost` into `*kept`, and applies it to the
 * rows `keeper` and `loser`, from column `first` on. */
TD_INLINE void td_rotate_rows(td_vf *kept, td_vf lost, td_vf *keeper, td_vf *loser, int first)
{
    const td_vf length = td_sqrt(*kept * *kept + lost * lost), scale = 1.0F / length;
    const td_vf cos = *kept * scale, sin = lost * scale;
    *kept = length;
    TD_UNROLL
    for (int j = 0; j < TD_ROW; j++) {
        if (j < first)
            continue;
        const td_vf a = keeper[j], b = loser[j];
        keeper[j] = cos * a + sin * b;
        loser[j] = cos * b - sin * a;
    }
}

/* Adds the information in a row that is zero before column `first`. The row is overwritten. Returns what it
 * adds to the chi2. */
TD_INLINE td_vf td_filter_absorb(td_filter *filter, td_vf row[TD_ROW], int first)
{
    TD_UNROLL
    for (int i = 0; i < TD_DEVIATIONS; i++)
        if (i >= first)
            td_rotate_rows(&filter->rows[i][i], row[i], filter->rows[i], row, i + 1);
    return row[TD_KNOWN] * row[TD_KNOWN];
}

/* Adds what another filter knows of the same track at the same place, from other hits. */
TD_INLINE void td_filter_merge(td_filter *filter, td_filter other)
{
    TD_UNROLL
    for (int i = 0; i < TD_DEVIATIONS; i++)
        td_filter_absorb(filter, other.rows[i], i);
}

/* How a track passes a hit: the cosine and sine of the angle from it to the radius in x-y, and its
 * cot(theta). */
typedef struct {
    td_vf cos, sin, tau;
} td_incidence;

TD_INLINE td_incidence td_incidence_at(const td_track_state *track, td_points hit)
{
    const td_vf scale = 1.0F / td_sqrt(hit.x * hit.x + hit.y * hit.y);
    const td_incidence incidence = {(hit.x * track->cos + hit.y * track->sin) * scale,
                                    (hit.y * track->cos - hit.x * track->sin) * scale, track->tau};
    return incidence;
}

/* Expresses a hit as a measurement of a reference track that has been moved to it. The hit's variances are in
 * mm^2, and are projected along the track. var_r is along `axis`, from td_error_axis, and var_phi is across
 * that. */
TD_INLINE td_measurement td_measure(const td_track_state *track, td_points hit, td_incidence axis,
                                    td_vf var_phi, td_vf var_r, td_vf var_z)
{
    const td_vf cos = axis.cos, sin = axis.sin;
    const td_vf weight = 1.0F / (var_phi * cos * cos + var_r * sin * sin);
    const td_measurement measurement = {
        td_track_left_of(track, hit.x, hit.y), hit.z - track->z, td_sqrt(weight),
        1.0F / td_sqrt(var_z + track->tau * track->tau * var_phi * var_r * weight),
        track->tau * sin * cos * (var_phi - var_r) * weight};
    return measurement;
}

/* Adds a hit to the filter. Returns what it adds to the chi2, with two degrees of freedom. */
TD_INLINE td_vf td_filter_update(td_filter *filter, const td_measurement *m)
{
    const td_vf zero = td_splat(0), sheared = m->shear * m->z_weight;
    td_vf left[TD_ROW] = {zero, m->left_weight, zero, zero, zero, m->left * m->left_weight};
    td_vf z[TD_ROW] = {m->z_weight, -sheared, zero, zero, zero, m->z * m->z_weight - m->left * sheared};
    const td_vf chi2 = td_filter_absorb(filter, left, TD_DLEFT);
    return chi2 + td_filter_absorb(filter, z, TD_DZ);
}

/* Takes the filter from the end of an arc to its start, by multiplying R by the arc's Jacobian. To go
 * forwards with a move, pass the reversed arc. */
TD_INLINE void td_filter_carry_back(td_filter *filter, const td_arc *arc)
{
    const td_vf k = arc->curvature, sag = td_arc_sag(arc), sin = k * arc->ahead;
    const td_vf turn = k * arc->length, turn2 = turn * turn;
    /* (length - ahead) / k, by its Taylor series, since the difference would cancel for a stiff track. */
    const td_vf lag = arc->length * arc->length * turn *
                      (1.0F / 6 - turn2 * (1.0F / 120 - turn2 * (1.0F / 5040 - turn2 * (1.0F / 362880))));
    TD_UNROLL
    for (int i = TD_DZ; i <= TD_DPHI; i++) {
        td_vf *row = filter->rows[i];
        const td_vf climb = row[TD_DZ] * arc->tau, left = row[TD_DLEFT], phi = row[TD_DPHI];
        const td_vf by_curvature = left * sag + phi * arc->ahead - climb * lag;
        row[TD_DLEFT] = left * arc->cos - (phi * k + climb) * sin;
        row[TD_DPHI] = left * arc->ahead + phi * arc->cos - climb * k * sag;
        row[TD_DTAU] += row[TD_DZ] * arc->length + by_curvature * arc->by_tau;
        row[TD_DQ] += by_curvature * arc->by_q + left * arc->left_by_q;
    }
    /* The product has one entry below the diagonal, which a rotation removes. */
    td_vf *left = filter->rows[TD_DLEFT], *phi = filter->rows[TD_DPHI];
    td_rotate_rows(&left[TD_DLEFT], phi[TD_DLEFT], left, phi, TD_DPHI);
    phi[TD_DLEFT] = td_splat(0);
}

/* Adds process noise: a random deviation along `spread`, which is one standard deviation of it. Entries after
 * `last` are zero, and are not read. */
TD_INLINE void td_filter_blur(td_filter *filter, const td_vf *spread, int last)
{
    td_vf weight = td_splat(1), row[TD_ROW];
    TD_UNROLL
    for (int j = 0; j < TD_ROW; j++)
        row[j] = td_splat(0);
    TD_UNROLL
    for (int i = TD_DQ; i >= 0; i--) {
        if (i > last)
            continue;
        td_vf share = td_splat(0);
        TD_UNROLL
        for (int j = 0; j <= TD_DQ; j++)
            if (j >= i && j <= last)
                share += filter->rows[i][j] * spread[j];
        td_rotate_rows(&weight, share, row, filter->rows[i], i);
    }
}

/* Adds multiple scattering at a point `ahead` mm along the arc from where the filter is. `angle` is its
 * standard deviation in each of two planes, in radians. */
TD_INLINE void td_filter_scatter(td_filter *filter, const td_arc *arc, td_vf angle, td_vf ahead)
{
    const td_vf secant2 = 1.0F + arc->tau * arc->tau, sag = 0.5F * ahead * ahead;
    const td_vf phi = angle * td_sqrt(secant2), tau = angle * secant2;
    const td_vf sideways[] = {-phi * arc->tau * arc->curvature * sag, -phi * ahead, phi};
    const td_vf upwards[] = {-tau * ahead, tau * arc->by_tau * sag, -tau * arc->by_tau * ahead, tau};
    td_filter_blur(filter, sideways, TD_DPHI);
    td_filter_blur(filter, upwards, TD_DTAU);
}

/* Solves for the best deviation from the reference. `root` receives R^-1, which is upper triangular. The
 * covariance is `root` times its transpose. */
TD_INLINE void td_filter_solve(const td_filter *filter, td_vf deviation[TD_DEVIATIONS],
                               td_vf root[TD_DEVIATIONS][TD_DEVIATIONS])
{
    TD_UNROLL
    for (int i = TD_DEVIATIONS - 1; i >= 0; i--) {
        const td_vf scale = 1.0F / filter->rows[i][i];
        deviation[i] = filter->rows[i][TD_KNOWN];
        TD_UNROLL
        for (int j = 0; j < TD_DEVIATIONS; j++)
            root[i][j] = td_splat(i == j ? 1 : 0);
        TD_UNROLL
        for (int below = i + 1; below < TD_DEVIATIONS; below++) {
            deviation[i] -= filter->rows[i][below] * deviation[below];
            TD_UNROLL
            for (int j = below; j < TD_DEVIATIONS; j++)
                root[i][j] -= filter->rows[i][below] * root[below][j];
        }
        deviation[i] *= scale;
        TD_UNROLL
        for (int j = i; j < TD_DEVIATIONS; j++)
            root[i][j] *= scale;
    }
}

#endif
