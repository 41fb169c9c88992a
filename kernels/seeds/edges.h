/* Writes the kept seeds as the edges of a graph: inner to middle hit, and middle to outer. The seeds of one
 * middle hit share most of theirs, and those repeats are left out here, where they lie side by side. */
#ifndef TD_KERNELS_SEEDS_EDGES_H
#define TD_KERNELS_SEEDS_EDGES_H

#include "kernels/seeds/search.h"

/* Writes the edges of the middle hit whose seeds start at `seeds`. At most `left` seeds remain. */
TD_INLINE void td_write_middles_edges(const td_seed_args *args, const td_seed *seeds, int64_t left)
{
    uint32_t news[2] = {0, 0}; /* by direction: a bit for each seed that is the first with its partner */
    for (int i = 0; i < left && seeds[i].middle == seeds[0].middle; i++) {
        uint32_t is_inner_new = seeds[i].kept, is_outer_new = seeds[i].kept;
        for (int before = 0; before < i; before++) {
            is_inner_new &= ~(seeds[before].kept & (seeds[before].inner == seeds[i].inner));
            is_outer_new &= ~(seeds[before].kept & (seeds[before].outer == seeds[i].outer));
        }
        news[TD_INWARD] |= is_inner_new << i;
        news[TD_OUTWARD] |= is_outer_new << i;
    }
    const int32_t *rows = args->hits.row, middle = rows[seeds[0].middle];
    int32_t at = td_atomic_add(&args->progress->edge_count,
                               td_count_bits(news[TD_INWARD]) + td_count_bits(news[TD_OUTWARD]));
    for (; news[TD_INWARD]; at++) {
        args->edge_sources[at] = rows[seeds[td_take_element(&news[TD_INWARD])].inner];
        args->edge_targets[at] = middle;
    }
    for (; news[TD_OUTWARD]; at++) {
        args->edge_sources[at] = middle;
        args->edge_targets[at] = rows[seeds[td_take_element(&news[TD_OUTWARD])].outer];
    }
}

/* Items share out the seeds as in selection.h. Edges come in any order. */
TD_INLINE void td_write_seed_edges(const td_seed_args *args, int64_t item)
{
    for (int64_t index = item, total = td_seed_total(args); index < total; index += args->seed_items)
        if (index == 0 || args->seeds[index - 1].middle != args->seeds[index].middle)
            td_write_middles_edges(args, args->seeds + index, total - index);
}

#endif
