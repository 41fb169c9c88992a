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

/* Vectors of inner doublets. More would not fit in the registers of AVX2, or of a GPU. */
enum { TD_WIDEST_SCAN = TD_ABREAST > 1 ? 2 : 1 };

/* Lists those of `width` vectors of inner doublets, from `at`, that overlap any outer one. Each outer doublet
 * is loaded once for all of them. */
TD_INLINE void td_add_promising(const td_list *inner, int32_t at, int width, const td_list *outer,
                                td_list *promising)
{
    /* Outer doublets are tried this many at a time. Reading past their end is safe: padding overlaps nothing.
     */
    enum { RUN = TD_ELEMENTS < 8 ? TD_ELEMENTS : 8 };
    const td_vi zero = td_to_bits(td_splat(0));
    td_vi vectors[] = {zero, zero};
    for (int32_t first = 0; first < outer->count; first += TD_ELEMENTS) {
        td_vi misses[] = {zero + 1, zero + 1};
        int32_t run = first;
        do {
            TD_UNROLL
            for (int i = 0; i < RUN * width; i++)
                misses[i % width] =
                    td_min_ints(misses[i % width],
                                td_range_misses(inner, at + i % width * TD_ELEMENTS, outer, run + i / width));
            run += RUN;
        } while (run < first + TD_ELEMENTS && run < outer->count);
        const td_vi bit =
            td_to_bits(td_splat_index((int32_t)(1U << (uint32_t)first / TD_ELEMENTS % TD_BLOCK_BITS)));
        TD_UNROLL
        for (int i = 0; i < width; i++)
            vectors[i] |= bit & (misses[i] - 1);
    }
    TD_UNROLL
    for (int i = 0; i < width; i++) {
        const uint32_t bits = td_mask_bits(td_equal(vectors[i], 0)) ^ TD_ALL_ELEMENTS;
        td_compress_indices(td_column(promising, TD_PROMISING_DOUBLET) + promising->count,
                            td_splat_index(at + i * TD_ELEMENTS), bits);
        td_compress(td_column(promising, TD_PROMISING_VECTORS) + promising->count, td_from_bits(vectors[i]),
                    bits);
        promising->count += td_count_bits(bits);
    }
}

/* Lists the inner doublets that overlap any outer one. Most do not, and this pass stores nothing for
 * those. */
TD_INLINE void td_find_promising(const td_list *inner, const td_list *outer, td_list *promising)
{
    int32_t at = 0;
    for (; at + TD_ELEMENTS < inner->count; at += TD_WIDEST_SCAN * TD_ELEMENTS)
        td_add_promising(inner, at, TD_WIDEST_SCAN, outer, promising);
    if (at < inner->count)
        td_add_promising(inner, at, 1, outer, promising);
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
