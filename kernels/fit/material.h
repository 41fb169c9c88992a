/* Multiple scattering, by Highland's formula for a pion. */
#ifndef TD_KERNELS_FIT_MATERIAL_H
#define TD_KERNELS_FIT_MATERIAL_H

#include "kernels/fit/helix.h"

/* The scattering angle, times momentum and speed, for a path in radiation lengths. */
TD_INLINE td_vf td_scattering_power(td_vf path)
{
    return (float)TD_HIGHLAND_GEV * td_sqrt(path) *
           (1.0F + (float)TD_HIGHLAND_LOG_FACTOR * td_log(td_max(path, td_splat(1e-6F))));
}

/* 1 / (momentum times speed), from the measured (q/p)^2. So far as the field is weak, a pT of 1 GeV is
 * assumed instead. */
TD_INLINE td_vf td_softness(const td_fit_geometry *geometry, td_vf measured2, td_vf tau)
{
    const float pion_mass2 = (float)TD_PION_MASS * (float)TD_PION_MASS, assumed = geometry->weakness;
    const td_vf q_over_p2 =
        assumed > 0 ? (1 - assumed) * (1 - assumed) * measured2 + assumed / (1.0F + tau * tau) : measured2;
    return td_sqrt(q_over_p2 * (1.0F + pion_mass2 * q_over_p2));
}

/* The path through the layer of a hit that the track has been moved to, in thicknesses. */
TD_INLINE td_vf td_slant(const td_track_state *track, td_points hit, td_mask is_barrel)
{
    const td_vf radial = (hit.x * track->cos + hit.y * track->sin) / td_sqrt(hit.x * hit.x + hit.y * hit.y);
    const td_vf normal = td_abs(td_select(is_barrel, radial, track->tau));
    return td_sqrt(1.0F + track->tau * track->tau) / normal;
}

/* The supports between two points of a track, and the layers that have no hit on it, as one scatterer. */
typedef struct {
    td_vf path;  /* radiation lengths */
    td_vf place; /* from 0 at the first point to 1 at the second */
} td_gap;

/* Whether any of `range` lies between `a` and `b`. */
TD_INLINE td_mask td_overlaps(td_vf a, td_vf b, const float range[2])
{
    return td_less_equal(td_min(a, b), td_splat(range[1])) & td_less_equal(td_splat(range[0]), td_max(a, b));
}

/* The points are `length` apart along the track, and their own layers are left out. */
TD_INLINE td_gap td_find_gap(const td_fit_geometry *geometry, td_points from, td_points to, td_vi from_layer,
                             td_vi to_layer, td_vf length)
{
    const td_vf zero = td_splat(0), r = td_sqrt(from.x * from.x + from.y * from.y);
    const td_vf dr = td_sqrt(to.x * to.x + to.y * to.y) - r, dz = to.z - from.z;
    const td_vf per_r = 1.0F / dr, per_z = 1.0F / dz;
    td_vf path = zero, moment = zero;
    for (int32_t i = 0; i < geometry->surface_count; i++) {
        const td_fit_surface *surface = &geometry->surfaces[i];
        if (i % TD_SURFACE_BLOCK == 0 && !td_mask_bits(td_overlaps(r, r + dr, surface->block_r) &
                                                       td_overlaps(from.z, to.z, surface->block_z))) {
            i += TD_SURFACE_BLOCK - 1;
            continue;
        }
        const bool is_barrel = surface->is_barrel;
        const td_vf rate = is_barrel ? per_r : per_z;
        const td_vf place = (surface->position - (is_barrel ? r : from.z)) * rate;
        const td_vf across = is_barrel ? from.z + place * dz : r + place * dr;
        const td_mask crossed = td_between(zero, place, td_splat(1)) &
                                td_between(td_splat(surface->ends[0]), across, td_splat(surface->ends[1]));
        if (!td_mask_bits(crossed))
            continue;
        const td_vf slanted = surface->material * td_min(td_abs(length * rate), td_splat(surface->max_slant));
        const td_vf met = td_select(td_equal(from_layer, i) | td_equal(to_layer, i), zero, slanted);
        path += td_select(crossed, met, zero);
        moment += td_select(crossed, met * place, zero);
    }
    const td_gap gap = {path, moment / td_max(path, td_splat(1e-20F))};
    return gap;
}

#endif
