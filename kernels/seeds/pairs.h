/* Pairs the inner and outer doublets of one middle hit. Few combinations are worth fitting, so a cheap test
 * picks those out, and they are packed side by side to fill the lanes of the fit. */
#ifndef TD_KERNELS_SEEDS_PAIRS_H
#define TD_KERNELS_SEEDS_PAIRS_H

#include "kernels/seeds/doublets.h"

/* An inner doublet, and which of TD_LANES outer doublets it may make a triplet with. */
typedef struct {
    int32_t inner, first_outer;
    uint32_t lanes;
} td_match;

/* Goes through the inner doublets from `*next`, until it has enough pairs to fit. All the pairs of an inner
 * doublet stay together. Returns the number of matches. */
TD_INLINE int32_t td_match_doublets(const td_list *inner, const td_list *outer, int32_t *next,
                                    td_match *matches)
{
    const float *tau_low = td_column(outer, TD_DOUBLET_TAU_LOW),
                *tau_high = td_column(outer, TD_DOUBLET_TAU_HIGH);
    const float *sine_low = td_column(outer, TD_DOUBLET_SINE_LOW),
                *sine_high = td_column(outer, TD_DOUBLET_SINE_HIGH);
    const int32_t inner_count = inner->count, outer_count = outer->count;
    int32_t count = 0, pairs = 0, one = *next;
    for (; one < inner_count && pairs < TD_ENOUGH_PAIRS; one++) {
        const td_vf tau[2] = {td_splat(td_column(inner, TD_DOUBLET_TAU_LOW)[one]),
                              td_splat(td_column(inner, TD_DOUBLET_TAU_HIGH)[one])};
        const td_vf sine[2] = {td_splat(td_column(inner, TD_DOUBLET_SINE_LOW)[one]),
                               td_splat(td_column(inner, TD_DOUBLET_SINE_HIGH)[one])};
        for (int32_t at = 0; at < outer_count; at += TD_LANES) {
            const uint32_t lanes = td_mask_bits(td_less_equal(tau[0], td_load(tau_high + at)) &
                                                td_less_equal(td_load(tau_low + at), tau[1]) &
                                                td_less_equal(sine[0], td_load(sine_high + at)) &
                                                td_less_equal(td_load(sine_low + at), sine[1]));
            /* A CPU writes empty matches too, and overwrites them: a branch here would be mispredicted. */
            if (td_is_leader() && (lanes || TD_LANES < 32)) {
                const td_match match = {one, at, lanes};
                matches[count] = match;
            }
            count += lanes != 0;
            pairs += td_count_bits(lanes);
        }
    }
    *next = one;
    return count;
}

/* `pairs` gets the fitted columns of each inner doublet, then those of each outer doublet. */
TD_INLINE void td_pack_pairs(const td_list *inner, const td_list *outer, const td_match *matches,
                             int32_t match_count, td_list *pairs)
{
    int32_t count = 0;
    for (const td_match *at = matches; at < matches + match_count; at++) {
        const td_match match = *at;
        TD_UNROLL
        for (int field = 0; field < TD_FITTED_FIELDS; field++) {
            td_repeat(td_column(pairs, field) + count, td_column(inner, field)[match.inner], match.lanes);
            td_compress(
                td_column(pairs, TD_FITTED_FIELDS + field) + count,
                td_load_first(td_column(outer, field) + match.first_outer, outer->count - match.first_outer),
                match.lanes);
        }
        count += td_count_bits(match.lanes);
    }
    pairs->count = count;
}

#endif
