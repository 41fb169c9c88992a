/* Gives each doublet of a middle hit a range of tau, and one of its heading in x-y. Two doublets can make a
 * triplet only if both of their ranges overlap.
 *
 * The heading is the sine of the doublet's angle to the radius, and its range is what the cut on pT allows.
 * Where the cut on d0 is the tighter, it is the tangent of that angle at the middle hit for a circle through
 * the beam line, and its range is what that cut allows. */
#ifndef TD_KERNELS_SEEDS_RANGES_H
#define TD_KERNELS_SEEDS_RANGES_H

#include "kernels/seeds/doublets.h"

/* Two small integers in one, each below a guard bit. In high - low, with the guards set in `high`, a guard
 * survives only if its part of `high` is no less: one subtraction compares both. */
enum {
    TD_RANGE_STEPS = 1 << 14,
    TD_RANGE_SHIFT = 15,
    TD_RANGE_GUARDS = TD_RANGE_STEPS | TD_RANGE_STEPS << TD_RANGE_SHIFT
};

/* The variance of a 1 GeV track's turn in phi from scattering in a layer. That of its tau is 1 + tau^2 times
 * as large. */
TD_INLINE td_vf td_scattering(const td_triplet_cuts *cuts, bool is_barrel, td_vf tau, td_vf secant)
{
    const float highland = (float)TD_HIGHLAND_GEV;
    const td_vf head_on = td_splat(highland * highland * cuts->material[is_barrel ? 0 : 1]);
    if (!cuts->inclined_path)
        return head_on;
    return head_on * (is_barrel ? secant : secant / td_max(td_abs(tau), td_splat(0.25F)));
}

/* A vector of one middle hit's partners, along its radius, at right angles to it, and in z. */
typedef struct {
    td_vf s2, along, across, dz, variance;
    float r; /* the middle hit's */
} td_steps;

typedef struct {
    td_vf s, inverse_s, heading, tau, secant2, tau_variance;
    td_vf turn; /* the range of the heading, without the margins */
} td_slopes;

TD_INLINE int td_owner_of(const td_list *doublets, int32_t at)
{
    return td_index_at(td_column(doublets, TD_DOUBLET_OWNER), (uint32_t)at / TD_ELEMENTS);
}

/* Past the end of the list, it repeats the last vector. */
TD_INLINE td_steps td_find_steps(const td_seed_args *args, const td_run *run, td_direction direction,
                                 int32_t at)
{
    const td_list *list = &run->doublets[direction];
    const td_run_columns *m = run->columns;
    at = at < list->count ? at : list->count - TD_ELEMENTS;
    const int element = td_owner_of(list, at);
    td_vf point[4];
    td_gather_quads(args->hits.points, td_column(list, TD_DOUBLET_HIT) + at, point);
    const td_vf x = point[TD_POINT_X], y = point[TD_POINT_Y], z = point[TD_POINT_Z];
    const td_vf along = x * m->cosine[element] + y * m->sine[element] - m->r[element];
    const td_vf across = direction == TD_OUTWARD ? y * m->cosine[element] - x * m->sine[element]
                                                 : x * m->sine[element] - y * m->cosine[element];
    const td_steps steps = {along * along + across * across,
                            along,
                            across,
                            direction == TD_OUTWARD ? z - m->z[element] : m->z[element] - z,
                            point[TD_POINT_VARIANCE] + 2.0F * m->variance[element],
                            m->r[element]};
    return steps;
}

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
        /* In td_fit's conformal plane the beam is at u = -1 / r, where a triplet's line has v = d0 / r^2. */
        const td_vf per_run = 1.0F / td_abs(steps.along * steps.r + steps.s2);
        slopes.heading = steps.across * steps.r * per_run;
        slopes.turn = (cuts->max_d0 / steps.r) * steps.s2 * per_run;
    }
    return slopes;
}

/* Never decreasing, so ranges that overlap still do. It stays off the ends, which mark elements with no
 * doublet.
 */
TD_INLINE td_vi td_range_step(td_vf step)
{
    return td_truncate(td_min(td_max(step, td_splat(1)), td_splat(TD_RANGE_STEPS - 2)));
}

/* A range is the doublet's share of the widest that the breaking-angle or momentum cut can be. The inner
 * doublet carries the scattering, as it does in those cuts. */
TD_INLINE void td_store_ranges(const td_triplet_cuts *cuts, const td_run *run, const td_seed_layer *layer,
                               td_direction direction, int32_t at, td_slopes d)
{
    const td_list *list = &run->doublets[direction];
    const td_run_columns *m = run->columns;
    const int element = td_owner_of(list, at);
    td_vf turn = d.turn + (1.415F * cuts->margin_sigmas * cuts->phi_error) * d.inverse_s;
    if (direction == TD_INWARD) {
        const td_vf scattering = td_scattering(cuts, layer->is_barrel, d.tau, td_sqrt_bound(d.secant2));
        d.tau_variance += scattering * (d.secant2 * (1.0F / (cuts->min_pt * cuts->min_pt)));
        turn += (cuts->margin_sigmas / cuts->min_pt) * td_sqrt_bound(scattering);
    }
    const float per_tau = TD_RANGE_STEPS * m->per_tau_span[element], per_sine = 0.5F * TD_RANGE_STEPS;
    const td_vf tau = (d.tau - (m->tau[0][element] - TD_TAU_MARGIN)) * per_tau,
                tau_reach = (1.001F * cuts->breaking_sigmas * per_tau) * td_sqrt_bound(d.tau_variance);
    const td_vf sine = d.heading * per_sine + per_sine,
                sine_reach = turn * (1.001F * per_sine + 4.0F * per_sine * turn * turn);
    const td_vi high = td_range_step(tau + tau_reach) << TD_RANGE_SHIFT | td_range_step(sine + sine_reach);
    const td_vi is_real =
        (td_element_index() - (m->starts[direction][element] + m->counts[direction][element] - at)) >> 31;
    td_store(
        td_column(list, TD_DOUBLET_LOW) + at,
        td_from_bits(td_range_step(tau - tau_reach) << TD_RANGE_SHIFT | td_range_step(sine - sine_reach)));
    td_store(td_column(list, TD_DOUBLET_HIGH) + at, td_from_bits((high & is_real) | TD_RANGE_GUARDS));
}

/* Three vectors are under way at once: one alone is too long a chain for a CPU to look past. */
TD_INLINE void td_find_ranges(const td_seed_args *args, const td_run *run, td_direction direction)
{
    if (run->doublets[direction].count == 0)
        return;
    const td_seed_layer layer = *run->layer; /* a copy, which no store can change */
    td_slopes slopes = td_find_slopes(&args->cuts.triplet, &layer, td_find_steps(args, run, direction, 0));
    td_steps steps = td_find_steps(args, run, direction, TD_ELEMENTS);
    for (int32_t at = 0; at < run->doublets[direction].count; at += TD_ELEMENTS) {
        const td_slopes ready = slopes;
        slopes = td_find_slopes(&args->cuts.triplet, &layer, steps);
        steps = td_find_steps(args, run, direction, at + 2 * TD_ELEMENTS);
        td_store_ranges(&args->cuts.triplet, run, &layer, direction, at, ready);
    }
}

/* Zero in the elements of those doublets from `at` whose ranges overlap those of doublet `one` of the other
 * list, and positive in the rest. */
TD_INLINE td_vi td_range_misses(const td_list *many, int32_t at, const td_list *other, int32_t one)
{
    const td_vi low = td_to_bits(td_load(td_column(many, TD_DOUBLET_LOW) + at)),
                high = td_to_bits(td_load(td_column(many, TD_DOUBLET_HIGH) + at));
    return TD_RANGE_GUARDS & ~((high - td_index_at(td_column(other, TD_DOUBLET_LOW), one)) &
                               (td_index_at(td_column(other, TD_DOUBLET_HIGH), one) - low));
}

#endif
