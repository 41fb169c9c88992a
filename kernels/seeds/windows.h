/* Finds where a middle hit's partners can be. A window is a range of phi bins in one other layer.
 *
 * Every bound here errs on the wide side, so a window holds every hit of its layer that passes the doublet
 * cuts. Windows therefore change the speed, and never the seeds. Each element of a vector has one middle hit.
 * dr is the step in r from the middle hit to a partner, and is positive in both directions. */
#ifndef TD_KERNELS_SEEDS_WINDOWS_H
#define TD_KERNELS_SEEDS_WINDOWS_H

#include "kernels/seeds/binning.h"

/* A quick bound is widened by this factor, so that rounding cannot make it tighter than the exact cut. */
#define TD_ROUNDING_MARGIN 1.001F

/* A vector of middle hits. */
typedef struct {
    td_vf r, z, phi;  /* phi is in bins */
    td_vf tau[2];     /* the range of slopes that lead back into the region's z0 and eta ranges */
    td_vf max_length; /* of a doublet, at the steepest of those slopes */
    td_mask active;   /* whether the hit is to be searched from */
} td_middles;

/* The windows of a vector of middle hits in one layer. */
typedef struct {
    /* Each has an element for each middle hit. phi_bins is added to the bins, to keep them positive. */
    float first_bin[TD_MAX_ELEMENTS], last_bin[TD_MAX_ELEMENTS], max_dr[TD_MAX_ELEMENTS];
    /* A partner at radius r is within dr * (bend + allowance / r) bins of the middle hit's phi. */
    float bend[TD_MAX_ELEMENTS], allowance[TD_MAX_ELEMENTS];
    int32_t layer;
    uint32_t elements;                    /* a bit for each middle hit that has a window here */
    int32_t padding[TD_MAX_ELEMENTS - 2]; /* makes the size TD_WINDOW_FIELDS whole vectors */
} td_window;

/* The longest doublet allowed at a slope, in mm. The limit grows with |eta|, as the distance between layers
 * does. */
TD_INLINE td_vf td_max_doublet_length(const td_doublet_cuts *cuts, td_vf tau)
{
    const td_vf eta = td_log(td_abs(tau) + td_sqrt(1.0F + tau * tau)), eta2 = eta * eta;
    return td_min(cuts->length_by_eta[0] + eta2 * (cuts->length_by_eta[1] + eta2 * cuts->length_by_eta[2]),
                  td_splat(cuts->max_length));
}

/* The d0, in mm, by which the cut on a doublet's pT is widened. */
TD_INLINE td_vf td_d0_allowance(const td_doublet_cuts *cuts, const td_seed_layer *layer,
                                td_direction direction, td_vf dr)
{
    return td_select(td_less(td_splat(cuts->long_dr[direction]), dr), td_splat(cuts->long_d0_allowance),
                     td_splat(layer->is_prompt ? cuts->long_d0_allowance : cuts->d0_allowance));
}

/* Rejects middle hits that no track from the region's phi range can reach. Bending and d0 together turn a
 * hit's phi from its track's by an angle whose sine is at most `sine`. sine + sine^3 bounds that angle. */
TD_INLINE td_mask td_near_region(const td_seed_args *args, const td_seed_region *region,
                                 const td_seed_layer *layer, const td_middles *m)
{
    const td_triplet_cuts *cuts = &args->cuts.triplet;
    const td_vf away = td_abs(m->phi * (2 * TD_PI / (float)args->cuts.phi_bins) - TD_PI - region->phi_centre);
    const td_vf sine = m->r * (0.5F * layer->bending / cuts->min_pt) + cuts->max_d0 / m->r;
    return td_less_equal(td_min(away, 2 * TD_PI - away),
                         region->phi_half_width + sine * (1.0F + sine * sine));
}

/* Loads `count` sorted hits from `first`. A hit is inactive if it is outside its layer's radii for middle
 * hits, or if no track from the region can pass through it. */
TD_INLINE td_middles td_load_middles(const td_seed_args *args, const td_seed_region *region,
                                     const td_seed_layer *layer, int32_t first, int count)
{
    td_middles m;
    m.r = td_load(args->hits.r + first);
    m.z = td_load(args->hits.z + first);
    m.phi = td_load(args->hits.phi + first);
    m.tau[0] = td_max((m.z - region->z0[1]) / m.r, td_splat(region->tau[0]));
    m.tau[1] = td_min((m.z - region->z0[0]) / m.r, td_splat(region->tau[1]));
    m.max_length = TD_ROUNDING_MARGIN *
                   td_max_doublet_length(&args->cuts.doublet, td_max(td_abs(m.tau[0]), td_abs(m.tau[1])));
    m.active = td_first_elements(count) &
               td_between(td_splat(layer->middle_r[0]), m.r, td_splat(layer->middle_r[1])) &
               td_less_equal(m.tau[0], m.tau[1]) & td_near_region(args, region, layer, &m);
    return m;
}

/* Narrows the range `dr` to the part where slope * dr <= limit. */
TD_INLINE void td_narrow(td_vf dr[2], td_vf slope, td_vf limit)
{
    const td_vf zero = td_splat(0), crossing = limit / slope;
    dr[0] = td_select(td_less(slope, zero), td_max(crossing, dr[0]), dr[0]);
    dr[1] = td_select(td_less(zero, slope), td_min(crossing, dr[1]), dr[1]);
}

#define TD_PHI_ROUNDING 1e-5F /* radians; covers the rounding of two hits' phi */

TD_INLINE float td_bins_per_radian(const td_seed_args *args)
{
    return (float)args->cuts.phi_bins / (2 * TD_PI);
}

/* The factor by which a partner's angle in phi can exceed g * dr.
 *
 * The doublet's curvature cut is |sin(angle)| <= g s, where s^2 <= dr^2 + 2 r r' sin^2(angle), and `radii` is
 * r r'. Solving for the angle gives a square root and an arc sine. */
TD_INLINE td_vf td_widening(td_vf g, td_vf radii, td_vf dr)
{
    /* While `excess` is below 1/2, 1 + excess bounds both together. Beyond that, any angle may pass. */
    const td_vf excess = (2.0F * radii + dr * dr) * (g * g);
    const float unbounded = 1e15F; /* finite, so that 0 times it is not a NaN */
    return td_select(td_less(excess, td_splat(0.5F)), TD_ROUNDING_MARGIN + excess, td_splat(unbounded));
}

/* Fills in a window's bounds in phi, for partners whose step in r is from dr[0] to dr[1]. */
TD_INLINE void td_bound_window(const td_seed_args *args, const td_seed_layer *layer, const td_middles *m,
                               td_direction direction, const td_vf dr[2], td_window *window)
{
    const td_doublet_cuts *cuts = &args->cuts.doublet;
    const float sign = direction == TD_OUTWARD ? 1.0F : -1.0F, bins = td_bins_per_radian(args);
    const float bend =
        0.5F * layer->bending / (cuts->min_pt[0] < cuts->min_pt[1] ? cuts->min_pt[0] : cuts->min_pt[1]);
    const float least_r = 1e-3F; /* mm; avoids dividing by zero on the beam line */
    const float widest = 1.6F;   /* radians; td_passes_doublet_cuts rejects partners beyond pi / 2 */
    const td_vf allowance = td_d0_allowance(cuts, layer, direction, dr[0]);
    const td_vf near = m->r * td_max(m->r + sign * dr[0], td_splat(least_r)),
                far = m->r * td_max(m->r + sign * dr[1], td_splat(least_r));
    const td_vf g = bend + allowance / far;
    const td_vf half =
        td_min(dr[1] * g * td_widening(g, far, dr[1]) + TD_PHI_ROUNDING, td_splat(widest)) * bins;
    const td_vf centre = m->phi + (float)args->cuts.phi_bins;
    const td_vf most = bins * td_widening(bend + allowance / td_min(near, far), td_max(near, far), dr[1]);
    td_store(window->first_bin, centre - half);
    td_store(window->last_bin, centre + half);
    td_store(window->max_dr, dr[1]);
    td_store(window->bend, bend * most);
    td_store(window->allowance, allowance / m->r * most);
}

/* Finds the windows of a vector of middle hits in one direction, and returns their number: at most one for
 * each link. A hit has no window in a layer if no line within its range of tau, and its limits on length,
 * meets the box around that layer's hits. */
TD_INLINE int td_find_windows(const td_seed_args *args, int32_t first_group, int own_layer,
                              const td_middles *m, td_direction direction, td_window *windows)
{
    const float sign = direction == TD_OUTWARD ? 1.0F : -1.0F;
    const float slack = 0.01F; /* mm, for rounding */
    const int near = direction == TD_OUTWARD ? 0 : 1, far = 1 - near;
    const td_layer_box *boxes = args->boxes + first_group;
    int count = 0;
    const td_vf along = args->layers[own_layer].is_barrel ? m->z : m->r;
    const int32_t *list = args->first_link + 2 * own_layer + direction;
    for (const td_seed_link *link = args->links + list[0]; link < args->links + list[1]; link++) {
        const int layer = link->layer;
        const td_layer_box box = boxes[layer];
        const td_mask is_linked = m->active & td_less_equal(td_splat(link->along[0]), along) &
                                  td_less(along, td_splat(link->along[1]));
        if (box.r[0] > box.r[1]) /* the layer has no hits */
            continue;
        /* Distances are mirrored for the inward direction, which then looks like the outward one. */
        const td_vf dz[2] = {td_max(sign * ((near ? box.z[1] : box.z[0]) - m->z), -m->max_length) - slack,
                             td_min(sign * ((far ? box.z[1] : box.z[0]) - m->z), m->max_length) + slack};
        td_vf dr[2] = {td_max(sign * ((near ? box.r[1] : box.r[0]) - m->r), td_splat(0)),
                       td_min(sign * ((far ? box.r[1] : box.r[0]) - m->r), m->max_length)};
        if (args->layers[layer].is_barrel)
            dr[1] = td_min(dr[1], td_splat(args->cuts.doublet.max_barrel_dr[direction]));
        const td_mask near_enough = is_linked & td_less_equal(dz[0], dz[1]) & td_less_equal(dr[0], dr[1]);
        if (!td_mask_bits(near_enough))
            continue;
        td_narrow(dr, m->tau[0], dz[1]);
        td_narrow(dr, -m->tau[1], -dz[0]);
        const uint32_t elements = td_mask_bits(near_enough & td_less_equal(dr[0], dr[1]));
        if (!elements)
            continue;

        td_window *window = &windows[count++];
        td_bound_window(args, &args->layers[own_layer], m, direction, dr, window);
        if (td_is_leader()) {
            window->layer = layer;
            window->elements = elements;
        }
    }
    return count;
}

#endif
