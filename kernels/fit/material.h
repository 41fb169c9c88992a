/* Finds the material that a track crosses, how much it scatters there, by Highland's formula, and how much
 * energy it loses, by Bethe's.
 *
 * The scattering angle is a product of two factors: td_scattering_power, from the material, and td_softness,
 * from the track. So a refit with a better momentum need not look up the material again. */
#ifndef TD_KERNELS_FIT_MATERIAL_H
#define TD_KERNELS_FIT_MATERIAL_H

#include "kernels/fit/helix.h"

/* The RMS scattering angle times momentum and speed, in GeV, for a path in radiation lengths. */
TD_INLINE td_vf td_scattering_power(td_vf path)
{
    const float least_path = 1e-6F; /* keeps the logarithm finite where there is no material */
    return (float)TD_HIGHLAND_GEV * td_sqrt(path) *
           (1.0F + (float)TD_HIGHLAND_LOG_FACTOR * td_log(td_max(path, td_splat(least_path))));
}

/* 1 / (momentum times speed), in 1/GeV, from the measured (q/p)^2. A weak field measures that badly, so the
 * result moves towards that for a pT of 1 GeV as the field's weakness goes from 0 to 1. */
TD_INLINE td_vf td_softness(const td_fit_geometry *geometry, td_vf measured2, td_vf tau)
{
    const float assumed = geometry->weakness;
    const td_vf q_over_p2 =
        assumed > 0 ? (1 - assumed) * (1 - assumed) * measured2 + assumed / (1.0F + tau * tau) : measured2;
    return td_sqrt(q_over_p2 * (1.0F + geometry->mass2 * q_over_p2));
}

/* The mean loss by ionisation in a radiation length, in GeV. Times td_softness, it is the share of the
 * momentum. */
TD_INLINE td_vf td_ionisation(const td_fit_geometry *geometry, td_vf q_over_p)
{
    const td_vf u = td_min(geometry->mass2 * q_over_p * q_over_p, td_splat(TD_BETHE_SLOWEST));
    const td_vf log =
        (float)TD_BETHE_LOG - 0.5F * td_log((u + (float)TD_BETHE_CUT) * (u + (float)TD_BETHE_DENSITY));
    return ((1.0F + u) * log - 1.0F) * (geometry->ionisation * (float)(1 / TD_BETHE_LEAST));
}

/* Takes a small share of a track's momentum away; or, if `sign` is -1, gives it back. */
TD_INLINE void td_track_slow(td_track_state *track, td_vf share, float sign)
{
    const float most = 0.2F; /* a particle that loses more at once soon stops, so such a track is a fake */
    track->q_over_p *= 1.0F + sign * td_min(share, td_splat(most));
}

/* The length of a track's path through a layer, in thicknesses of the layer. The track must be at `hit`. */
TD_INLINE td_vf td_slant(const td_track_state *track, td_points hit, td_mask is_barrel)
{
    const td_vf radial = (hit.x * track->cos + hit.y * track->sin) / td_sqrt(hit.x * hit.x + hit.y * hit.y);
    const td_vf normal = td_abs(td_select(is_barrel, radial, track->tau));
    return td_sqrt(1.0F + track->tau * track->tau) / normal;
}

/* The material between two points of a track, as one scatterer: supports, and layers where it has no hit. */
typedef struct {
    td_vf path;  /* radiation lengths */
    td_vf place; /* its centre, from 0 at the first point to 1 at the second */
} td_gap;

/* Whether any of `range` lies between `a` and `b`. */
TD_INLINE td_mask td_overlaps(td_vf a, td_vf b, const float range[2])
{
    return td_less_equal(td_min(a, b), td_splat(range[1])) & td_less_equal(td_splat(range[0]), td_max(a, b));
}

/* Sums the material that the straight line in r-z between two points crosses, apart from the points' own
 * layers. `length` is the distance between them along the track, in mm. */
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
    const float tiny = 1e-20F; /* avoids 0 / 0 in an empty gap */
    const td_gap gap = {path, moment / td_max(path, td_splat(tiny))};
    return gap;
}

#endif
