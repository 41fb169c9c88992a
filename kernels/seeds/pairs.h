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

/* Which of TD_LANES doublets, from `at`, have ranges that overlap those of doublet `one` of the other list.
 */
TD_INLINE td_mask td_ranges_overlap(const td_list *many, int32_t at, const td_list *other, int32_t one)
{
    const td_vi low = td_to_bits(td_load(td_column(many, TD_DOUBLET_LOW) + at)),
                high = td_to_bits(td_load(td_column(many, TD_DOUBLET_HIGH) + at));
    const td_vi guards = (high - td_index_at(td_column(other, TD_DOUBLET_LOW), one)) &
                         (td_index_at(td_column(other, TD_DOUBLET_HIGH), one) - low);
    return td_equal(guards & TD_RANGE_GUARDS, TD_RANGE_GUARDS);
}

/* Lists the inner doublets that overlap any outer one. Most do not, and this is the cheapest way to tell. */
TD_INLINE void td_find_promising(const td_list *inner, const td_list *outer, td_list *promising)
{
    int32_t count = 0;
    for (int32_t at = 0; at < inner->count; at += TD_LANES) {
        td_mask any = td_first_lanes(0);
        for (int32_t one = 0; one < outer->count; one++)
            any = any | td_ranges_overlap(inner, at, outer, one);
        const uint32_t bits = td_mask_bits(any);
        td_compress(promising->columns + count, td_from_bits(td_lane_index() + at), bits);
        count += td_count_bits(bits);
    }
    promising->count = count;
}

/* Goes through the promising doublets from `*next`, until it has enough pairs to fit. All the pairs of an
 * inner doublet stay together. Returns the number of matches. */
TD_INLINE int32_t td_match_doublets(td_list inner, td_list outer, td_list promising, int32_t *next,
                                    td_match *matches)
{
    int32_t count = 0, pairs = 0, taken = *next;
    while (taken < promising.count && pairs < TD_ENOUGH_PAIRS) {
        const int32_t one = td_index_at(promising.columns, taken++);
        for (int32_t at = 0; at < outer.count; at += TD_LANES) {
            const td_match match = {one, at, td_mask_bits(td_ranges_overlap(&outer, at, &inner, one))};
            if (td_is_leader()) /* an empty match is overwritten: a branch on it would be mispredicted */
                matches[count] = match;
            count += match.lanes != 0;
            pairs += td_count_bits(match.lanes);
        }
    }
    *next = taken;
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
