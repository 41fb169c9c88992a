/* Confirms triplets against each other, and keeps the best few of each middle hit as its seeds.
 *
 * A track that crosses four layers gives two triplets with the same inner doublet and the same curvature,
 * which chance seldom does. Where chains.h is in use, it does the confirming instead. */
#ifndef TD_KERNELS_SEEDS_RANKING_H
#define TD_KERNELS_SEEDS_RANKING_H

#include "kernels/seeds/triplets.h"

/* Orders the seeds of one middle hit, best first. Ties go by the hits' positions. */
TD_INLINE bool td_seed_precedes(const td_sorted_hits *hits, const td_seed *a, const td_seed *b)
{
    if (a->quality != b->quality)
        return a->quality < b->quality;
    return a->inner != b->inner ? td_hit_precedes(hits, a->inner, b->inner)
                                : td_hit_precedes(hits, a->outer, b->outer);
}

/* Inserts a seed in its middle hit's sorted list, which keeps the best candidates_per_middle. */
TD_INLINE void td_keep_if_among_best(const td_seed_args *args, const td_bundle *bundle, const td_seed *seed)
{
    const int most = args->cuts.candidates_per_middle, element = seed->middle - bundle->first_hit;
    td_seed *best = bundle->columns->seeds + (int64_t)element * most;
    int place = bundle->columns->seed_counts[element];
    bundle->columns->seed_counts[element] += place < most;
    for (; place > 0 && td_seed_precedes(&args->hits, seed, &best[place - 1]); place--)
        if (place < most)
            best[place] = best[place - 1];
    if (place < most)
        best[place] = *seed;
}

/* For the vector of triplets from `at`, half the chi2 of the best triplet that confirms each, or infinity if
 * none does. To confirm one, another must have the same inner doublet, and a curvature that agrees. Its outer
 * hit must be on another layer, since a second hit in overlapping modules is little evidence. */
TD_INLINE td_vf td_best_confirmation(const td_confirmation_cuts *cuts, const td_list *triplets, int32_t at)
{
    const float *inners = td_column(triplets, TD_INNER_ROLE), *middles = td_column(triplets, TD_MIDDLE_ROLE),
                *depths = td_column(triplets, TD_TRIPLET_DEPTH);
    const float *curvatures = td_column(triplets, TD_TRIPLET_Q_OVER_PT),
                *variances = td_column(triplets, TD_TRIPLET_Q_OVER_PT_VARIANCE);
    const float *breaks = td_column(triplets, TD_TRIPLET_BREAKING_CHI2);
    const td_vi inner = td_to_bits(td_load(inners + at)), middle = td_to_bits(td_load(middles + at));
    const td_vf depth = td_load(depths + at), q_over_pt = td_load(curvatures + at),
                variance = td_load(variances + at);
    td_vf best = td_splat(INFINITY);
    /* The triplets of an inner doublet lie side by side, so each is compared with ever further neighbours
     * until none shares its doublet. The list's margins share none. */
    TD_UNROLL
    for (int step = -1; step <= 1; step += 2) {
        td_mask shares = td_first_elements(triplets->count - at);
        for (int32_t other = at + step;; other += step) {
            shares = shares & td_equal((inner ^ td_to_bits(td_load(inners + other))) |
                                           (middle ^ td_to_bits(td_load(middles + other))),
                                       0);
            if (!td_mask_bits(shares))
                break;
            const td_vf difference = q_over_pt - td_load(curvatures + other),
                        chi2 = difference * difference / (variance + td_load(variances + other));
            const td_mask confirms =
                shares & td_less(td_splat(cuts->layer_gap), td_abs(depth - td_load(depths + other))) &
                (td_less_equal(td_abs(difference), td_splat(cuts->max_dq_over_pt)) |
                 td_less_equal(chi2, td_splat(cuts->sigmas * cuts->sigmas)));
            best = td_min(td_select(confirms, chi2 + td_load(breaks + other), td_splat(INFINITY)), best);
        }
    }
    return 0.5F * best;
}

/* For each of the vector of triplets from `at`, how many others in that vector have the same middle hit and a
 * better quality. */
TD_INLINE td_vf td_count_better(const td_list *triplets, int32_t at, td_vf quality)
{
    const float *middles = td_column(triplets, TD_MIDDLE_ROLE) + at,
                *qualities = td_column(triplets, TD_TRIPLET_QUALITY) + at;
    const td_vi middle = td_to_bits(td_load(middles));
    td_vi better = td_to_bits(td_splat(0));
    TD_UNROLL
    for (int other = 0; other < TD_ELEMENTS; other++)
        better += td_to_bits(td_select(td_equal(middle, td_index_at(middles, other)) &
                                           td_less(td_splat(qualities[other]), quality),
                                       td_splat_index(1), td_splat(0)));
    return td_to_float(better);
}

/* Adds each triplet's confirmation to its quality, rejects those that are then over max_quality, and offers
 * the rest to their middle hits' lists. */
TD_INLINE void td_rank_triplets(const td_seed_args *args, const td_bundle *bundle, const td_list *triplets)
{
    const td_quality_cuts *cuts = &args->cuts.quality;
    float *qualities = td_column(triplets, TD_TRIPLET_QUALITY);
    for (int32_t at = 0; at < triplets->count; at += TD_ELEMENTS) {
        td_vf quality = td_load(qualities + at);
        td_mask passes = td_first_elements(triplets->count - at), confirmed = td_first_elements(0);
        if (args->cuts.chain.layers == 0) { /* with chaining, this and the limits come later */
            const td_vf misfit = td_best_confirmation(&args->cuts.confirmation, triplets, at),
                        no_fourth_hit = td_splat(cuts->unconfirmed_penalty);
            confirmed = td_less(misfit, td_splat(INFINITY));
            quality += td_select(confirmed,
                                 cuts->ranking == TD_RANK_BY_D0 ? td_splat(0) : td_min(misfit, no_fourth_hit),
                                 no_fourth_hit);
            passes = passes & td_less_equal(quality, td_select(confirmed, td_splat(cuts->max_quality[true]),
                                                               td_splat(cuts->max_quality[false])));
        }
        td_store(qualities + at, td_select(passes, quality, td_splat(INFINITY)));
        td_sync_elements();
        const uint32_t confirmed_elements = td_mask_bits(confirmed);
        uint32_t elements = td_mask_bits(passes);
        /* A triplet with a full list's worth of better ones beside it cannot be kept, so the scalar loop is
         * spared it. */
        if (td_count_bits(elements) > args->cuts.candidates_per_middle)
            elements &= td_mask_bits(td_less(td_count_better(triplets, at, quality),
                                             td_splat((float)args->cuts.candidates_per_middle)));
        while (td_is_leader() && elements) {
            const int element = td_take_element(&elements), i = at + element;
            const td_seed seed = {td_index_at(td_column(triplets, TD_INNER_ROLE), i),
                                  td_index_at(td_column(triplets, TD_MIDDLE_ROLE), i),
                                  td_index_at(td_column(triplets, TD_OUTER_ROLE), i),
                                  td_index_at(td_column(triplets, TD_INNER_ROLE), i),
                                  td_column(triplets, TD_TRIPLET_Q_OVER_PT)[i],
                                  td_column(triplets, TD_TRIPLET_D0)[i],
                                  qualities[i],
                                  qualities[i],
                                  (uint16_t)((confirmed_elements >> element) & 1),
                                  false};
            td_keep_if_among_best(args, bundle, &seed);
        }
    }
}

/* Appends a bundle's seeds to the batch's. Bundles arrive in any order, and td_write_seeds puts that
 * right. */
TD_INLINE void td_publish_seeds(const td_seed_args *args, const td_bundle *bundle)
{
    const int32_t *counts = bundle->columns->seed_counts;
    td_sync_elements();
    uint32_t elements = td_sign_bits(-td_to_bits(td_load((const float *)counts)));
    if (!elements || !td_is_leader())
        return;
    int32_t total = 0;
    for (int element = 0; element < TD_ELEMENTS; element++)
        total += counts[element];
    td_seed *to = args->seeds + td_atomic_add(args->seed_count, total);
    while (elements) {
        const int element = td_take_element(&elements);
        for (int i = 0; i < counts[element]; i++)
            *to++ = bundle->columns->seeds[element * args->cuts.candidates_per_middle + i];
    }
}

#endif
