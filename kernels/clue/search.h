/* Finds each point's density, and then its parent.
 *
 * Each element of a vector holds a point, and all meet the same other points, one at a time. So a density is
 * summed in order of place, and rounds alike whatever the vector's width. */
#ifndef TD_KERNELS_CLUE_SEARCH_H
#define TD_KERNELS_CLUE_SEARCH_H

#include "kernels/clue/grid.h"

typedef struct {
    td_vf x, y;
    td_vi layer;
} td_clue_vector;

TD_INLINE td_vf td_load_clue_span(const float *column, td_clue_span span)
{
    return td_load_padded(column + span.begin, span.end - span.begin);
}

TD_INLINE td_clue_vector td_load_clue_points(const td_clue_args *args, td_clue_span span)
{
    const td_clue_vector own = {td_load_clue_span(args->placed.x, span),
                                td_load_clue_span(args->placed.y, span),
                                td_to_bits(td_load_clue_span((const float *)args->placed.layer, span))};
    return own;
}

/* The square of the distance in x and y to the point at a place. */
TD_INLINE td_vf td_clue_distance(const td_clue_args *args, const td_clue_vector *own, int32_t other)
{
    const td_vf dx = own->x - args->placed.x[other], dy = own->y - args->placed.y[other];
    return dx * dx + dy * dy;
}

/* An event that is over its limit searches nothing. */
TD_INLINE td_clue_walk td_start_clue_search(const td_clue_args *args, td_clue_span span)
{
    td_clue_walk walk = td_start_clue_walk(args, span);
    walk.runs_done = args->work[span.event] > args->max_work ? TD_CLUE_RUNS : 0;
    return walk;
}

TD_INLINE td_vf td_clue_densities(const td_clue_args *args, td_clue_span span)
{
    const td_clue_vector own = td_load_clue_points(args, span);
    const td_vf reach = td_splat(args->cuts.density_radius * args->cuts.density_radius);
    td_vf density = td_splat(0);
    for (td_clue_walk walk = td_start_clue_search(args, span); td_next_clue_run(args, &walk);)
        for (int32_t other = walk.begin; other < walk.end; other++) {
            const td_mask counts = td_equal(own.layer, args->placed.layer[other]) &
                                   td_less_equal(td_clue_distance(args, &own, other), reach);
            density += td_select(counts, td_splat(args->placed.weight[other]), td_splat(0));
        }
    return density;
}

TD_INLINE void td_find_clue_densities(const td_clue_args *args, int64_t item, void *unused)
{
    (void)unused;
    const td_clue_span block = td_clue_block(args, item);
    for (int32_t at = block.begin; at < block.end; at += TD_ELEMENTS)
        td_store_first(args->density + at, td_clue_densities(args, td_clue_part(block, at, TD_ELEMENTS)),
                       block.end - at);
}

/* Finds the nearest point of higher density in the cells around each; of equally near ones, the earliest row.
 * If there is none, the distance is infinite. */
TD_INLINE void td_find_nearest_higher(const td_clue_args *args, td_clue_span span, td_clue_scratch *nearest)
{
    const td_clue_vector own = td_load_clue_points(args, span);
    const td_vf density = td_load_clue_span(args->density, span), row = td_load_clue_span(args->row, span);
    const td_vf infinity = td_splat(INFINITY);
    td_vf least = infinity, parent = row;
    for (td_clue_walk walk = td_start_clue_search(args, span); td_next_clue_run(args, &walk);)
        for (int32_t other = walk.begin; other < walk.end; other++) {
            const td_vf its_density = td_splat(args->density[other]), its_row = td_splat(args->row[other]);
            const td_mask is_higher =
                td_less(density, its_density) | (td_less_equal(density, its_density) & td_less(row, its_row));
            const td_vf distance = td_select(is_higher & td_equal(own.layer, args->placed.layer[other]),
                                             td_clue_distance(args, &own, other), infinity);
            /* Only a select and a minimum wait for the turn before. */
            parent = td_min(td_select(td_less(distance, least), infinity, parent),
                            td_select(td_less_equal(distance, least), its_row, infinity));
            least = td_min(distance, least);
        }
    td_store(nearest->distance, least);
    td_store(nearest->row, parent);
}

/* Makes each point of a block a seed, an outlier, or a follower of its parent. */
TD_INLINE void td_link_clue_points(const td_clue_args *args, int64_t item, td_clue_scratch *nearest)
{
    const td_clue_span block = td_clue_block(args, item);
    for (int32_t at = block.begin; at < block.end; at += TD_ELEMENTS) {
        const td_clue_span span = td_clue_part(block, at, TD_ELEMENTS);
        td_find_nearest_higher(args, span, nearest);
        TD_EACH_ELEMENT (element, span.end - at) {
            const int32_t row = args->grouped[at + element];
            const int32_t parent = args->first_point[block.event] + (int32_t)nearest->row[element];
            const bool is_dense = args->density[at + element] >= args->cuts.seed_density;
            const float reach = is_dense ? args->cuts.seed_distance : args->cuts.outlier_distance;
            const bool follows = nearest->distance[element] <= reach * reach;
            args->parents[row] = follows ? parent : row;
            args->seeds_before[row] = is_dense & !follows;
        }
    }
}

#endif
