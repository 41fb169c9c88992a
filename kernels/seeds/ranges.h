/* Prepares a quick test of whether an inner and an outer doublet of one middle hit could make a triplet.
 *
 * There are many such pairs, and few of them would pass the fit. So each doublet gets a range of tau and a
 * range of heading in x-y, and pairs.h passes on only pairs in which both ranges overlap. That rejects pairs
 * with too sharp a kink in r-z, or too tight a bend in x-y. It is safe because the two doublets' half-widths
 * add up to no less than td_fit's cuts allow.
 *
 * The heading is the sine of the doublet's angle to the middle hit's radius, and its range is what the cut on
 * pT allows. In a layer where the cut on d0 is the tighter (`compares_d0`), the heading is instead the
 * tangent of the angle at the middle hit of a circle through both hits and the beam line. Its range is then
 * what the cut on d0 allows. */
#ifndef TD_KERNELS_SEEDS_RANGES_H
#define TD_KERNELS_SEEDS_RANGES_H

#include "kernels/seeds/doublets.h"

/* The ends of a range are rounded to one of TD_RANGE_STEPS steps. The two low ends share one integer, with
 * tau's in its upper half, and so do the two high ends. So one td_halves_exceed compares both. */
enum { TD_RANGE_STEPS = 1 << 14, TD_RANGE_SHIFT = 16 };

/* The variance of the turn in phi, in radians^2, that `material` radiation lengths give a track with a pT of
 * 1 GeV. That of its tau is 1 + tau^2 times as large. This is Highland's formula without the logarithm. */
TD_INLINE td_vf td_head_on_scattering(td_vf material)
{
    const float highland = (float)TD_HIGHLAND_GEV;
    return highland * highland * material;
}

/* A track's path through a disc, in thicknesses. `secant` is sqrt(1 + tau^2), which is that through a
 * barrel. */
TD_INLINE td_vf td_disc_path(td_vf tau, td_vf secant)
{
    const float least_tau = 0.25F; /* limits the path of a track that grazes a disc to about 4 thicknesses */
    return secant / td_max(td_abs(tau), td_splat(least_tau));
}

/* td_head_on_scattering, for a track's path through a layer. */
TD_INLINE td_vf td_scattering(const td_seed_layer *layer, td_vf tau, td_vf secant)
{
    const td_vf head_on = td_head_on_scattering(td_splat(layer->material));
    if (layer->inclined_path == 0)
        return head_on;
    return head_on * (layer->is_barrel ? secant : td_disc_path(tau, secant));
}

/* The steps from a middle hit to a vector of its partners, in mm: along its radius, across that, and in z. */
typedef struct {
    /* s2 is the squared step in x-y; `variance` is the hits' share of dtau's, in mm^2. */
    td_vf s2, along, across, dz, variance;
    float r; /* the middle hit's */
} td_steps;

/* The directions of a vector of doublets. */
typedef struct {
    td_vf s, inverse_s, heading, tau, secant2, tau_variance;
    td_vf turn; /* the half-width of the heading's range, before the margins for errors */
} td_slopes;

/* The element of the middle hit that doublet `at` belongs to. */
TD_INLINE int td_owner_of(const td_list *doublets, int32_t at)
{
    return td_index_at(td_column(doublets, TD_DOUBLET_OWNER), (uint32_t)at / TD_ELEMENTS);
}

/* Loads the vector of doublets from `at`. Past the end of the list, it repeats the last vector. */
TD_INLINE td_steps td_find_steps(const td_seed_args *args, const td_bundle *bundle, td_direction direction,
                                 int32_t at)
{
    const td_list *list = &bundle->doublets[direction];
    const td_bundle_columns *m = bundle->columns;
    at = at < list->count ? at : list->count - TD_ELEMENTS;
    const int element = td_owner_of(list, at);
    td_vf point[4];
    td_gather_quads(args->hits.points, td_column(list, TD_DOUBLET_HIT) + at, point);
    const td_vf x = point[TD_POINT_X], y = point[TD_POINT_Y], z = point[TD_POINT_Z];
    const td_vf along = x * m->cosine[element] + y * m->sine[element] - m->r[element];
    const td_vf across = direction == TD_OUTWARD ? y * m->cosine[element] - x * m->sine[element]
                                                 : x * m->sine[element] - y * m->cosine[element];
    /* The middle hit's variance counts twice, since its error moves the two doublets' slopes in opposite
     * ways. */
    const td_steps steps = {along * along + across * across,
                            along,
                            across,
                            direction == TD_OUTWARD ? z - m->z[element] : m->z[element] - z,
                            point[TD_POINT_VARIANCE] + 2.0F * m->variance[element],
                            m->r[element]};
    return steps;
}

/* On a circle of radius R, a chord of length s is turned from the tangent by an angle whose sine is s / 2R.
 * So `turn` is that sine for the least pT. */
TD_INLINE td_slopes td_find_slopes(const td_triplet_cuts *cuts, const td_seed_layer *layer, td_steps steps)
{
    const td_vf inverse_s2 = 1.0F / steps.s2, s = td_sqrt(steps.s2), inverse_s = s * inverse_s2;
    const td_vf secant2 = 1.0F + steps.dz * steps.dz * inverse_s2;
    td_slopes slopes = {s,
                        inverse_s,
                        steps.across * inverse_s,
                        steps.dz * inverse_s,
                        secant2,
                        steps.variance * inverse_s2 * secant2,
                        (0.5F * layer->bending / cuts->min_pt) * s};
    if (layer->compares_d0) {
        /* In td_fit's conformal plane, the beam line is the point u = -1/r, v = 0. A triplet's line passes it
         * at a height of d0/r^2. The heading is the slope from that point to the partner's. */
        const td_vf per_base = 1.0F / td_abs(steps.along * steps.r + steps.s2);
        slopes.heading = steps.across * steps.r * per_base;
        slopes.turn = (cuts->max_d0 / steps.r) * steps.s2 * per_base;
    }
    return slopes;
}

/* Rounds one end of a range to a step. The result never falls as `step` rises, so ranges that overlapped
 * still do. It avoids the first and last steps, so that a high end of 0 can mark padding, which overlaps
 * nothing. */
TD_INLINE td_vi td_range_step(td_vf step)
{
    return td_truncate(td_min(td_max(step, td_splat(1)), td_splat(TD_RANGE_STEPS - 2)));
}

/* Stores the two ranges of the vector of doublets from `at`. Each half-width is the doublet's share of the
 * widest that td_fit's cut can be, which is at the least pT. The inner doublet carries all of the scattering,
 * since td_fit takes that from the inner doublet's slope. */
TD_INLINE void td_store_ranges(const td_triplet_cuts *cuts, const td_bundle *bundle,
                               const td_seed_layer *layer, td_direction direction, int32_t at, td_slopes d)
{
    const td_list *list = &bundle->doublets[direction];
    const td_bundle_columns *m = bundle->columns;
    const int element = td_owner_of(list, at);
    /* The errors of a doublet's two hits add in quadrature. This is sqrt(2), rounded up. */
    const float two_hits = 1.415F;
    /* `turn` is a half-width to first order. A term in its cube, with this generous factor, covers the
     * difference between an angle and its sine or tangent. */
    const float cubic_margin = 4.0F;
    td_vf turn = d.turn + (two_hits * cuts->margin_sigmas * layer->phi_error) * d.inverse_s;
    if (direction == TD_INWARD) {
        const td_vf scattering = td_scattering(layer, d.tau, td_sqrt_bound(d.secant2));
        d.tau_variance += scattering * (d.secant2 * (1.0F / (cuts->min_pt * cuts->min_pt)));
        turn += (cuts->margin_sigmas / cuts->min_pt) * td_sqrt_bound(scattering);
    }
    /* These are steps for each unit. The scale of tau spans the middle hit's range, and that of the sine -1
     * to 1. */
    const float per_tau = TD_RANGE_STEPS * m->per_tau_span[element], per_sine = 0.5F * TD_RANGE_STEPS;
    const td_vf tau = (d.tau - (m->tau[0][element] - TD_TAU_MARGIN)) * per_tau,
                tau_reach =
                    (TD_ROUNDING_MARGIN * cuts->breaking_sigmas * per_tau) * td_sqrt_bound(d.tau_variance);
    const td_vf sine = d.heading * per_sine + per_sine,
                sine_reach = turn * (TD_ROUNDING_MARGIN * per_sine + cubic_margin * per_sine * turn * turn);
    const td_vi high = td_range_step(tau + tau_reach) << TD_RANGE_SHIFT | td_range_step(sine + sine_reach);
    /* All ones for a doublet, and zero for padding. */
    const td_vi is_real =
        (td_element_index() - (m->starts[direction][element] + m->counts[direction][element] - at)) >> 31;
    td_store(
        td_column(list, TD_DOUBLET_LOW) + at,
        td_from_bits(td_range_step(tau - tau_reach) << TD_RANGE_SHIFT | td_range_step(sine - sine_reach)));
    td_store(td_column(list, TD_DOUBLET_HIGH) + at, td_from_bits(high & is_real));
}

/* Finds the ranges of all of a bundle's doublets in one direction. Three vectors are in different steps at
 * once, because one alone is too long a chain of dependent instructions for a CPU to overlap with the
 * next. */
TD_INLINE void td_find_ranges(const td_seed_args *args, const td_bundle *bundle, td_direction direction)
{
    if (bundle->doublets[direction].count == 0)
        return;
    const td_seed_layer layer = *bundle->layer; /* a copy, which the compiler knows that no store changes */
    td_slopes slopes = td_find_slopes(&args->cuts.triplet, &layer, td_find_steps(args, bundle, direction, 0));
    td_steps steps = td_find_steps(args, bundle, direction, TD_ELEMENTS);
    for (int32_t at = 0; at < bundle->doublets[direction].count; at += TD_ELEMENTS) {
        const td_slopes ready = slopes;
        slopes = td_find_slopes(&args->cuts.triplet, &layer, steps);
        steps = td_find_steps(args, bundle, direction, at + 2 * TD_ELEMENTS);
        td_store_ranges(&args->cuts.triplet, bundle, &layer, direction, at, ready);
    }
}

/* Compares the vector of doublets from `at` in `many` with doublet `one` of `other`. The result is zero where
 * both of their ranges overlap, and positive elsewhere. */
TD_INLINE td_vi td_range_misses(const td_list *many, int32_t at, const td_list *other, int32_t one)
{
    const td_vi low = td_to_bits(td_load(td_column(many, TD_DOUBLET_LOW) + at)),
                high = td_to_bits(td_load(td_column(many, TD_DOUBLET_HIGH) + at));
    return td_halves_exceed(td_to_bits(td_splat_index(td_index_at(td_column(other, TD_DOUBLET_LOW), one))),
                            high) |
           td_halves_exceed(low,
                            td_to_bits(td_splat_index(td_index_at(td_column(other, TD_DOUBLET_HIGH), one))));
}

#endif
