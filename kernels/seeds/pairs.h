/* Pairs the inner and outer doublets of one middle hit, keeping the few pairs whose ranges overlap
 * (ranges.h).
 *
 * It takes two passes. The first finds the "promising" inner doublets, which overlap any outer one, and the
 * second lists their pairs. The pairs of several middle hits share a list, so that the fit's vectors are
 * full. */
#ifndef TD_KERNELS_SEEDS_PAIRS_H
#define TD_KERNELS_SEEDS_PAIRS_H

#include "kernels/seeds/ranges.h"

/* A hit's role in a triplet. These are also the columns of a list of pairs, which hold sorted hits as
 * bits. */
enum { TD_INNER_ROLE, TD_MIDDLE_ROLE, TD_OUTER_ROLE, TD_ROLES };

/* The columns of a list of promising doublets. The first is a place among the middle hit's inner doublets.
 * The second has a bit for each vector of outer doublets with an overlap; vectors TD_BLOCK_BITS apart share a
 * bit. */
enum { TD_PROMISING_DOUBLET, TD_PROMISING_VECTORS, TD_BLOCK_BITS = 32 };

/* Which of the vector of inner doublets from `at` overlap any of the vector of outer ones from `first`. */
TD_INLINE td_mask td_overlaps_any(const td_list *inner, int32_t at, const td_list *outer, int32_t first)
{
    const int32_t end = first + TD_ELEMENTS < outer->count ? first + TD_ELEMENTS : outer->count;
    /* Two running minima, since each must wait for its last step. Reading past `end` is safe: padding
     * overlaps nothing. */
    td_vi even = td_to_bits(td_splat_index(1)), odd = even;
    for (int32_t one = first; one < end; one += 4) {
        even = td_min_ints(even, td_min_ints(td_range_misses(inner, at, outer, one),
                                             td_range_misses(inner, at, outer, one + 2)));
        odd = td_min_ints(odd, td_min_ints(td_range_misses(inner, at, outer, one + 1),
                                           td_range_misses(inner, at, outer, one + 3)));
    }
    return td_equal(td_min_ints(even, odd), 0);
}

/* Lists the inner doublets that overlap any outer one. Most do not, and this pass stores nothing for
 * those. */
TD_INLINE void td_find_promising(const td_list *inner, const td_list *outer, td_list *promising)
{
    for (int32_t at = 0; at < inner->count; at += TD_ELEMENTS) {
        td_vi vectors = td_to_bits(td_splat(0));
        for (uint32_t vector = 0; (int32_t)vector * TD_ELEMENTS < outer->count; vector++)
            vectors |=
                td_to_bits(td_select(td_overlaps_any(inner, at, outer, (int32_t)vector * TD_ELEMENTS),
                                     td_splat_index((int32_t)(1U << vector % TD_BLOCK_BITS)), td_splat(0)));
        /* A bit for each element that is not zero. */
        const uint32_t bits = td_sign_bits(vectors | (td_vi)(0 - (vectors & INT32_MAX)));
        td_compress(td_column(promising, TD_PROMISING_DOUBLET) + promising->count,
                    td_from_bits(td_element_index() + at), bits);
        td_compress(td_column(promising, TD_PROMISING_VECTORS) + promising->count, td_from_bits(vectors),
                    bits);
        promising->count += td_count_bits(bits);
    }
}

/* Adds the pairs of inner doublet `one`, looking only in the `vectors` of outer doublets that
 * td_find_promising marked. Returns the work that fitting and confirming those pairs will take. */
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
