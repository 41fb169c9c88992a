/* A hit's unbiased residual: how far it lies, in its layer's surface, from the fit of its track's other hits.
 */
#ifndef TD_KERNELS_FIT_RESIDUALS_H
#define TD_KERNELS_FIT_RESIDUALS_H

#include "kernels/fit/nodes.h"

typedef struct {
    td_vf phi, other; /* mm along phi; and along z in a barrel, or r on a disc */
} td_surface_offset;

/* Slides an offset from a track, to its left and in z, along the track and into the surface. */
TD_INLINE td_surface_offset td_in_surface(const td_incidence *at, td_mask is_barrel, td_vf left, td_vf z)
{
    const td_vf barrel_phi = left / at->cos, ahead = -z / at->tau;
    const td_surface_offset offset = {
        td_select(is_barrel, barrel_phi, left * at->cos - ahead * at->sin),
        td_select(is_barrel, z - at->tau * at->sin * barrel_phi, left * at->sin + ahead * at->cos)};
    return offset;
}

/* Adds an independent error, of which `spread` is one standard deviation, to a residual's covariance. */
TD_INLINE void td_widen_residual(td_vf residual[TD_RESIDUAL_FIELDS], td_surface_offset spread)
{
    residual[TD_RESIDUAL_COVARIANCE] += spread.phi * spread.phi;
    residual[TD_RESIDUAL_COVARIANCE + 1] += spread.phi * spread.other;
    residual[TD_RESIDUAL_COVARIANCE + 2] += spread.other * spread.other;
}

/* Stores a node's residual. `others` is what all of the other hits say of the track there. */
TD_INLINE void td_find_residual(const td_fitting *fit, int node, const td_filter *others,
                                const td_measurement *hit)
{
    const td_vf zero = td_splat(0);
    td_node_hit own;
    td_incidence at;
    TD_GET(fit, node, hit, own);
    TD_GET(fit, node, incidence, at);
    const td_mask is_barrel = td_less(zero, own.is_barrel);
    td_vf deviation[TD_DEVIATIONS], root[TD_DEVIATIONS][TD_DEVIATIONS];
    td_filter_solve(others, deviation, root);
    const td_surface_offset miss =
        td_in_surface(&at, is_barrel, hit->left - deviation[TD_DLEFT], hit->z - deviation[TD_DZ]);
    td_vf residual[TD_RESIDUAL_FIELDS] = {miss.phi, miss.other, zero, zero, zero};
    td_widen_residual(residual,
                      td_in_surface(&at, is_barrel, 1.0F / hit->left_weight, hit->shear / hit->left_weight));
    td_widen_residual(residual, td_in_surface(&at, is_barrel, zero, 1.0F / hit->z_weight));
    TD_UNROLL
    for (int j = 0; j < TD_DEVIATIONS; j++)
        td_widen_residual(residual, td_in_surface(&at, is_barrel, root[TD_DLEFT][j], root[TD_DZ][j]));
    TD_PUT(fit, node, residual, residual);
}

/* Copies one element's residuals from the workspace to its candidate's hits. A later round replaces them. */
TD_INLINE void td_keep_residuals(const td_fit_args *args, const td_fitting *fit, int element,
                                 int32_t candidate)
{
    float *kept = args->residuals + (int64_t)args->offsets[candidate] * TD_RESIDUAL_FIELDS;
    for (int node = 1; node <= fit->hit_count; node++)
        for (int field = 0; field < TD_RESIDUAL_FIELDS; field++)
            *kept++ = TD_NODE_PART(fit, node, residual)[field * TD_ELEMENTS + element];
}

#endif
