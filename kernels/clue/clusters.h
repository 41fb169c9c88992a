/* Gives each point the cluster of the seed that its parents lead to, and adds up each cluster. Clusters are
 * numbered in the order of their seeds' rows. */
#ifndef TD_KERNELS_CLUE_CLUSTERS_H
#define TD_KERNELS_CLUE_CLUSTERS_H

#include "kernels/clue/grid.h"
#include "kernels/graphs/components.h"

/* An item is an event, or the batch's end. */
TD_INLINE void td_tally_clue_seeds(const td_clue_args *args, int64_t event)
{
    args->first_cluster[event] = args->seeds_before[args->first_point[event]];
}

/* Finding a root shortens the path to it, so one long chain of parents takes no longer than many short ones.
 */
TD_INLINE void td_label_clue_point(const td_clue_args *args, int64_t row)
{
    const int32_t root = td_find_root(args->parents, (int32_t)row), cluster = args->seeds_before[root];
    const bool has_seed = args->seeds_before[root + 1] > cluster;
    args->keys[row] = has_seed ? cluster : args->cluster_count;
    args->labels[row] = has_seed ? cluster - args->first_cluster[td_clue_event(args, row)] : -1;
}

/* Sums in order of row, so every device rounds alike. */
TD_INLINE void td_sum_clue_cluster(const td_clue_args *args, int64_t cluster)
{
    const td_clue_columns *points = &args->points;
    const int32_t begin = args->first_member[cluster], end = args->first_member[cluster + 1];
    double weight = 0, size = 0, x = 0, y = 0;
    for (int32_t at = begin; at < end; at++) {
        const int32_t row = args->grouped[at];
        const double own = (double)points->weight[row];
        weight += own;
        size += fabs(own);
        x += fabs(own) * (double)points->x[row];
        y += fabs(own) * (double)points->y[row];
    }
    const int32_t seed = td_find_root(args->parents, args->grouped[begin]);
    args->clusters.weight[cluster] = (float)weight;
    args->clusters.x[cluster] = size > 0 ? (float)(x / size) : points->x[seed];
    args->clusters.y[cluster] = size > 0 ? (float)(y / size) : points->y[seed];
    args->clusters.layer[cluster] = points->layer[seed];
}

#endif
