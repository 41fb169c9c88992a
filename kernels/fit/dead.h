/* Whether a track crosses a layer where it has no working sensor, for one track in each element. */
#ifndef TD_KERNELS_FIT_DEAD_H
#define TD_KERNELS_FIT_DEAD_H

#include "kernels/fit/field.h"

/* Whether each crossing is on a dead module of its layer, or within a margin of one, where a missing hit must
 * not count against the track. The margins are in mm: `phi_margin` along phi, and `end_margin` along z in a
 * barrel or r on a disc. Every element's `layer` must be valid, even if its result is not used. */
TD_INLINE td_mask td_on_dead_module(const td_fit_geometry *geometry, td_vi layer, td_points crossing,
                                    td_vf phi_margin, td_vf end_margin)
{
    const td_vf zero = td_splat(0);
    td_mask dead = td_less(zero, zero);
    if (!geometry->dead_patches)
        return dead;
    const td_fit_dead_patch *patches = geometry->dead_patches;
    const td_vf r = td_radius_of(crossing),
                end = td_to_float(td_gather_ints(geometry->first_dead + 1, layer));
    for (td_vf next = td_to_float(td_gather_ints(geometry->first_dead, layer));; next += 1.0F) {
        const td_mask is_open = td_less(next, end);
        if (!td_mask_bits(is_open))
            return dead;
        const td_vi at = td_truncate(td_select(is_open, next, zero));
        const td_vf cos = TD_GATHER(patches, cos, at), sin = TD_GATHER(patches, sin, at);
        const td_vf half_cos = TD_GATHER(patches, half_cos, at), half_sin = TD_GATHER(patches, half_sin, at);
        const td_vf along = crossing.x * cos + crossing.y * sin,
                    across = td_abs(crossing.y * cos - crossing.x * sin);
        /* These are r times the sine and the cosine of the angle by which the crossing lies past the nearer
         * edge in phi. */
        const td_vf beyond = across * half_cos - along * half_sin,
                    facing = along * half_cos + across * half_sin;
        const td_vf place = td_select(td_less(zero, TD_GATHER(patches, is_barrel, at)), crossing.z, r);
        dead = dead | (is_open & td_less_equal(beyond, td_select(td_less(zero, facing), phi_margin, zero)) &
                       td_between(TD_GATHER(patches, ends[0], at) - end_margin, place,
                                  TD_GATHER(patches, ends[1], at) + end_margin));
    }
}

#endif
