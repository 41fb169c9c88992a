/* The quantities that a module map cuts on, as acorn defines them. Learning a map and applying it both use
 * these, so a hit that a map was learnt from passes its cuts. */
#ifndef TD_KERNELS_GRAPHS_MODULE_MAP_CUTS_H
#define TD_KERNELS_GRAPHS_MODULE_MAP_CUTS_H

#include "kernels/graphs/module_map_args.h"
#include "kernels/maths.h"

/* Fills in r, phi and eta from x, y and z. */
TD_INLINE void td_map_complete_hit(td_vf hit[TD_MAP_COORDINATES])
{
    const td_vf x = hit[TD_MAP_X], y = hit[TD_MAP_Y];
    hit[TD_MAP_R] = td_sqrt(x * x + y * y);
    hit[TD_MAP_PHI] = td_atan2(y, x);
    hit[TD_MAP_ETA] = td_eta(hit[TD_MAP_R], hit[TD_MAP_Z]);
}

/* Gives 0 in place of a quotient whose divisor was 0. */
TD_INLINE td_vf td_zero_where_zero(td_vf divisor, td_vf value)
{
    return td_select(td_less(td_splat(0), td_abs(divisor)), value, td_splat(0));
}

/* Finds the values of the doublets from hits `a` to hits `b`. */
TD_INLINE void td_map_doublet(const td_vf a[TD_MAP_COORDINATES], const td_vf b[TD_MAP_COORDINATES],
                              td_vf values[TD_MAP_VALUES])
{
    const td_vf dr = b[TD_MAP_R] - a[TD_MAP_R], dx = b[TD_MAP_X] - a[TD_MAP_X];
    const td_vf dz_dr = (b[TD_MAP_Z] - a[TD_MAP_Z]) / dr;
    td_vf dphi = b[TD_MAP_PHI] - a[TD_MAP_PHI];
    dphi = td_select(td_less(td_splat(TD_PI), dphi), dphi - 2 * TD_PI,
                     td_select(td_less(dphi, td_splat(-TD_PI)), dphi + 2 * TD_PI, dphi));
    values[TD_MAP_Z0] = td_zero_where_zero(dr, a[TD_MAP_Z] - a[TD_MAP_R] * dz_dr);
    values[TD_MAP_DPHI] = dphi;
    values[TD_MAP_PHI_SLOPE] = td_zero_where_zero(dr, dphi / dr);
    values[TD_MAP_DETA] = a[TD_MAP_ETA] - b[TD_MAP_ETA];
    values[TD_MAP_DZ_DR] = td_zero_where_zero(dr, dz_dr);
    values[TD_MAP_DY_DX] = td_zero_where_zero(dx, (b[TD_MAP_Y] - a[TD_MAP_Y]) / dx);
}

TD_INLINE td_vf td_diff_dz_dr(td_vf inner, td_vf outer)
{
    return inner - outer;
}

/* This adds the two slopes, despite its name. acorn's formula is (y2 - y1) / (x1 - x2) - (y2 - y3) / (x2 -
 * x3), and its maps depend on that. */
TD_INLINE td_vf td_diff_dy_dx(td_vf inner, td_vf outer)
{
    return -inner - outer;
}

TD_INLINE td_mask td_map_passes(td_map_range cut, td_vf value)
{
    return td_between(td_splat(cut.min), value, td_splat(cut.max));
}

TD_INLINE td_mask td_map_doublet_passes(const td_map_range *cuts, const td_vf values[TD_MAP_VALUES])
{
    return td_map_passes(cuts[0], values[0]) & td_map_passes(cuts[1], values[1]) &
           td_map_passes(cuts[2], values[2]) & td_map_passes(cuts[3], values[3]);
}

#endif
