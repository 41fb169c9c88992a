/* Pairs the inner and outer doublets of one middle hit. Few combinations are worth fitting, so a cheap test
 * picks those out, and they join the pairs of other middle hits to fill the elements of the fit. */
#ifndef TD_KERNELS_SEEDS_PAIRS_H
#define TD_KERNELS_SEEDS_PAIRS_H

#include "kernels/seeds/ranges.h"

/* The columns of a list of pairs: sorted hits, as bits. */
enum { TD_INNER_ROLE, TD_MIDDLE_ROLE, TD_OUTER_ROLE, TD_ROLES };

/* The columns of a list of promising doublets: a place among the middle hit's inner doublets, and a bit for
 * each vector of its outer ones that has an overlap. Vectors TD_BLOCK_BITS apart share a bit. */
enum { TD_PROMISING_DOUBLET, TD_PROMISING_VECTORS, TD_BLOCK_BITS = 32 };

/* Which of TD_ELEMENTS inner doublets, from `at`, overlap any of the vector of outer ones at `first`. */
TD_INLINE td_mask td_overlaps_any(const td_list *inner, int32_t at, const td_list *outer, int32_t first)
{
    const int32_t end = first + TD_ELEMENTS < outer->count ? first + TD_ELEMENTS : outer->count;
    /* Two chains, since each minimum waits for the last. The padding at the end misses all. */
    td_vi even = td_to_bits(td_splat_index(1)), odd = even;
    for (int32_t one = first; one < end; one += 4) {
        even = td_min_ints(even, td_min_ints(td_range_misses(inner, at, outer, one),
                                             td_range_misses(inner, at, outer, one + 2)));
        odd = td_min_ints(odd, td_min_ints(td_range_misses(inner, at, outer, one + 1),
                                           td_range_misses(inner, at, outer, one + 3)));
    }
    return td_equal(td_min_ints(even, odd), 0);
}

/* Lists the inner doublets that overlap any outer one. Most do not, and this is the cheapest way to tell. */
TD_INLINE void td_find_promising(const td_list *inner, const td_list *outer, td_list *promising)
{
    for (int32_t at = 0; at < inner->count; at += TD_ELEMENTS) {
        td_vi vectors = td_to_bits(td_splat(0));
        for (uint32_t vector = 0; (int32_t)vector * TD_ELEMENTS < outer->count; vector++)
            vectors |=
                td_to_bits(td_select(td_overlaps_any(inner, at, outer, (int32_t)vector * TD_ELEMENTS),
                                     td_splat_index((int32_t)(1U << vector % TD_BLOCK_BITS)), td_splat(0)));
        const uint32_t bits = td_sign_bits(vectors | (td_vi)(0 - (vectors & INT32_MAX)));
        td_compress(td_column(promising, TD_PROMISING_DOUBLET) + promising->count,
                    td_from_bits(td_element_index() + at), bits);
        td_compress(td_column(promising, TD_PROMISING_VECTORS) + promising->count, td_from_bits(vectors),
                    bits);
        promising->count += td_count_bits(bits);
    }
}

/* Adds the pairs of one inner doublet. Returns the work that they will be. */
TD_INLINE uint64_t td_add_pairs(const td_list *inner, int32_t one, uint32_t vectors, int32_t middle,
                                const td_list *outer, td_list *pairs)
{
    const int32_t before = pairs->count;
    do {
        int32_t at = td_take_element(&vectors) * TD_ELEMENTS;
        do {
            const uint32_t bits = td_mask_bits(td_equal(td_range_misses(outer, at, inner, one), 0));
            td_repeat(td_column(pairs, TD_INNER_ROLE) + pairs->count, td_column(inner, TD_DOUBLET_HIT)[one],
                      bits);
            td_repeat(td_column(pairs, TD_MIDDLE_ROLE) + pairs->count, td_own(td_splat_index(middle)), bits);
            td_compress(td_column(pairs, TD_OUTER_ROLE) + pairs->count,
                        td_load(td_column(outer, TD_DOUBLET_HIT) + at), bits);
            pairs->count += td_count_bits(bits);
            at += TD_BLOCK_BITS * TD_ELEMENTS;
        } while (at < outer->count);
    } while (vectors);
    const uint64_t added = (uint64_t)(pairs->count - before);
    return added * (TD_FIT_WORK + TD_CONFIRMATION_WORK * added);
}

#endif
