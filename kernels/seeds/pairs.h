/* Pairs the inner and outer doublets of one middle hit. Few combinations are worth fitting, so a cheap test
 * picks those out, and they join the pairs of other middle hits to fill the lanes of the fit. */
#ifndef TD_KERNELS_SEEDS_PAIRS_H
#define TD_KERNELS_SEEDS_PAIRS_H

#include "kernels/seeds/ranges.h"

/* The columns of a list of pairs: sorted hits, as bits. */
enum { TD_INNER_ROLE, TD_MIDDLE_ROLE, TD_OUTER_ROLE, TD_ROLES };

/* An inner doublet, and which of TD_LANES outer doublets it may make a triplet with. */
typedef struct {
    float inner, middle; /* sorted hits, as bits */
    int32_t first_outer; /* in the list of all the middle hits' outer doublets */
    uint32_t lanes;
} td_match;

typedef struct {
    td_match *matches;
    int32_t count, pairs;
} td_match_list;

/* Lists the inner doublets that overlap any outer one. Most do not, and this is the cheapest way to tell. */
TD_INLINE int32_t td_find_promising(const td_list *inner, const td_list *outer, float *promising)
{
    int32_t count = 0;
    for (int32_t at = 0; at < inner->count; at += TD_LANES) {
        /* Two chains, since each minimum waits for the last. The padding after an odd count misses all. */
        td_vi even = td_to_bits(td_splat_index(1)), odd = even;
        for (int32_t one = 0; one < outer->count; one += 2) {
            even = td_min_ints(even, td_range_misses(inner, at, outer, one));
            odd = td_min_ints(odd, td_range_misses(inner, at, outer, one + 1));
        }
        const uint32_t bits = td_mask_bits(td_equal(td_min_ints(even, odd), 0));
        td_compress(promising + count, td_from_bits(td_lane_index() + at), bits);
        count += td_count_bits(bits);
    }
    return count;
}

/* Matches one inner doublet. `outer` starts `outer_start` into the list of all. Returns the work that its
 * pairs will be. */
TD_INLINE uint64_t td_match_doublet(const td_list *inner, int32_t one, int32_t middle, const td_list *outer,
                                    int32_t outer_start, td_match_list *list)
{
    int32_t pairs = 0;
    for (int32_t at = 0; at < outer->count; at += TD_LANES) {
        const td_match match = {td_column(inner, TD_DOUBLET_HIT)[one], td_own(td_splat_index(middle)),
                                outer_start + at,
                                td_mask_bits(td_equal(td_range_misses(outer, at, inner, one), 0))};
        if (td_is_leader()) /* an empty match is overwritten: a branch on it would be mispredicted */
            list->matches[list->count] = match;
        list->count += match.lanes != 0;
        pairs += td_count_bits(match.lanes);
    }
    list->pairs += pairs;
    return (uint64_t)pairs * (TD_FIT_WORK + TD_CONFIRMATION_WORK * (uint64_t)pairs);
}

/* Moves the matches to the end of `pairs`. */
TD_INLINE void td_spell_out_matches(td_match_list *list, const td_list *outer, td_list *pairs)
{
    int32_t count = pairs->count;
    for (const td_match *at = list->matches; at < list->matches + list->count; at++) {
        const td_match match = *at;
        td_repeat(td_column(pairs, TD_INNER_ROLE) + count, match.inner, match.lanes);
        td_repeat(td_column(pairs, TD_MIDDLE_ROLE) + count, match.middle, match.lanes);
        td_compress(td_column(pairs, TD_OUTER_ROLE) + count,
                    td_load(td_column(outer, TD_DOUBLET_HIT) + match.first_outer), match.lanes);
        count += td_count_bits(match.lanes);
    }
    pairs->count = count;
    list->count = list->pairs = 0;
}

#endif
