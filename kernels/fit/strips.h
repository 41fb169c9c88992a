/* Which way a disc's strips run, for one hit in each element. A module's strips are parallel to its middle
 * line, so only there do they run along r. */
#ifndef TD_KERNELS_FIT_STRIPS_H
#define TD_KERNELS_FIT_STRIPS_H

#include "kernels/fit/kalman.h"

/* The angle from the radius to the strips at a point of a layer, anticlockwise in radians. It is 0 in a layer
 * with no strip rings. The geometry must have some. */
TD_INLINE td_vf td_strip_tilt_at(const td_fit_geometry *geometry, td_vi layer, td_points point)
{
    const td_strip_ring *rings = geometry->strip_rings;
    const td_vf zero = td_splat(0), one = td_splat(1);
    td_vi ring = layer * TD_MAX_STRIP_RINGS;
    if (!td_mask_bits(td_less(zero, TD_GATHER(rings, modules, ring))))
        return zero;
    const td_vf r = td_radius_of(point);
    for (int i = 1; i < geometry->most_strip_rings; i++)
        ring += td_truncate(td_select(td_less(TD_GATHER(rings, max_r, ring), r), one, zero));
    const td_vf modules = TD_GATHER(rings, modules, ring);
    /* In modules from an edge of the first. Two turns are added, to keep it positive. */
    const td_vf turns = (td_atan2(point.y, point.x) - TD_GATHER(rings, phi, ring)) * (1 / (2 * TD_PI)) + 2.0F;
    const td_vf place = td_select(td_less(zero, turns), turns, zero) * modules + 0.5F;
    const td_vf off_middle = place - td_to_float(td_truncate(place)) - 0.5F;
    /* Modules overlap, so a hit near an edge may be on either. The tilt fades to 0 over the last tenth of the
     * way there. */
    const td_vf most = 9.0F * (0.5F - td_abs(off_middle));
    return td_select(td_less(zero, modules), td_min(td_max(off_middle, -most), most) * (-2 * TD_PI) / modules,
                     zero);
}

/* A track's incidence on strips that are tilted from the radius, from its incidence on the radius. */
TD_INLINE td_incidence td_tilt_incidence(td_incidence radial, td_vf tilt)
{
    const td_vf cos = 1.0F - 0.5F * tilt * tilt, sin = tilt * (1.0F - tilt * tilt * (1.0F / 6));
    const td_incidence tilted = {radial.cos * cos - radial.sin * sin, radial.sin * cos + radial.cos * sin,
                                 radial.tau};
    return tilted;
}

/* A track's incidence on the axis along which a hit has its var_r: its strip, or else the radius. */
TD_INLINE td_incidence td_error_axis(const td_fit_geometry *geometry, const td_track_state *track,
                                     td_vi layer, td_points hit)
{
    const td_incidence radial = td_incidence_at(track, hit);
    return geometry->strip_rings ? td_tilt_incidence(radial, td_strip_tilt_at(geometry, layer, hit)) : radial;
}

#endif
