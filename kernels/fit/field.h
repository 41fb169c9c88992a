/* Looks up the magnetic field along z, in tesla, for one track in each element. It comes from a map in r and
 * z if the detector has one, and otherwise from a profile in |z|. */
#ifndef TD_KERNELS_FIT_FIELD_H
#define TD_KERNELS_FIT_FIELD_H

#include "kernels/fit/args.h"
#include "kernels/maths.h"

/* Loads structs[index].field in each element. The field must be a float. */
#define TD_GATHER(structs, field, index)                                                                     \
    td_gather(&(structs)->field, (index) * (int32_t)(sizeof *(structs) / sizeof(float)))

typedef struct {
    td_vf x, y, z;
} td_points;

/* Finds the interval of a map's axis that holds `value`, and in `*share` how far through it that is, from 0
 * to 1. Values off the map are clamped to it, and a NaN goes to its start. */
TD_INLINE td_vi td_field_interval(td_field_axis axis, td_vf value, td_vf *share)
{
    const td_vf steps = (value - axis.start) * axis.per_mm, zero = td_splat(0);
    const td_vf place =
        td_select(td_less(zero, steps), td_min(steps, td_splat((float)(axis.count - 1))), zero);
    const td_vi interval = td_truncate(td_min(place, td_splat((float)(axis.count - 2))));
    *share = place - td_to_float(interval);
    return interval;
}

/* Interpolates linearly in both r and z. */
TD_INLINE td_vf td_field_from_map(const td_field_map *map, td_vf r, td_vf z)
{
    td_vf in_r, in_z;
    const td_vi at = td_field_interval(map->z, map->z.start < 0 ? z : td_abs(z), &in_z) * map->r.count +
                     td_field_interval(map->r, r, &in_r);
    td_vf rows[2];
    TD_UNROLL
    for (int i = 0; i < 2; i++) {
        const float *row = map->tesla + (int64_t)i * map->r.count;
        const td_vf inner = td_gather(row, at);
        rows[i] = inner + in_r * (td_gather(row + 1, at) - inner);
    }
    return rows[0] + in_z * (rows[1] - rows[0]);
}

TD_INLINE td_vf td_field_at_rz(const td_fit_geometry *geometry, td_vf r, td_vf z)
{
    if (geometry->field_map.tesla)
        return td_field_from_map(&geometry->field_map, r, z);
    td_vf field = td_splat(geometry->central_field);
    for (int i = 0; i < geometry->field_count; i++) {
        const td_field_piece piece = geometry->field[i];
        field += piece.slope * td_min(td_max(td_abs(z) - piece.start, td_splat(0)), td_splat(piece.length));
    }
    return field;
}

/* A track's 1 / pT, for a cut on pT. In a weak field the measured value may be all error, so up to four
 * standard deviations are taken off it. `variance` is that of q/p. */
TD_INLINE float td_sure_inverse_pt(const td_fit_geometry *geometry, float q_over_p, float variance, float tau)
{
    const float sigmas = 4,
                doubt = geometry->weakness > 0 ? geometry->weakness * sigmas * sqrtf(variance) : 0;
    return (fabsf(q_over_p) - doubt) * sqrtf(1 + tau * tau);
}

TD_INLINE td_vf td_radius_of(td_points point)
{
    return td_sqrt(point.x * point.x + point.y * point.y);
}

/* The field along a stretch of track. */
typedef struct {
    td_vf mean, rise; /* the rise is the field at the end less that at the start */
    /* The rise again, for a filter's Jacobian, or 0 to leave it out. It matters only where a map's field dies
     * away. */
    td_vf steep_rise;
} td_field_span;

/* The mean is by Simpson's rule. */
TD_INLINE td_field_span td_field_between_rz(const td_fit_geometry *geometry, td_vf from_r, td_vf from_z,
                                            td_vf to_r, td_vf to_z)
{
    const td_vf from = td_field_at_rz(geometry, from_r, from_z), to = td_field_at_rz(geometry, to_r, to_z);
    const td_vf middle = td_field_at_rz(geometry, 0.5F * (from_r + to_r), 0.5F * (from_z + to_z));
    const td_field_span span = {middle + (from + to - 2.0F * middle) * (1.0F / 6), to - from,
                                geometry->field_map.tesla ? to - from : td_splat(0)};
    return span;
}

TD_INLINE td_field_span td_field_along(const td_fit_geometry *geometry, td_points from, td_points to)
{
    return td_field_between_rz(geometry, td_radius_of(from), from.z, td_radius_of(to), to.z);
}

#endif
