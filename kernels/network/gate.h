/* Compacts a graph to the edges that a gate has not dropped, and the nodes that still have an edge. Both keep
 * their order, so later sums do not depend on the batch. */
#ifndef TD_KERNELS_NETWORK_GATE_H
#define TD_KERNELS_NETWORK_GATE_H

#include "kernels/network/gate_args.h"
#include "kernels/vector.h"

/* An edge whose score is a NaN is kept, so that the overflow reaches the result and is reported. */
TD_INLINE void td_flag_kept_edge(const td_gate_args *args, int64_t edge)
{
    const bool is_kept = edge < args->edge_count && !(args->scores[edge] < args->drop_below);
    args->edge_places[edge] = is_kept;
    if (!is_kept)
        return;
    td_atomic_store(&args->node_places[args->source[edge]], 1);
    td_atomic_store(&args->node_places[args->target[edge]], 1);
}

TD_INLINE void td_list_kept_node(const td_gate_args *args, int64_t node)
{
    if (args->node_places[node] < args->node_places[node + 1])
        args->kept_nodes[args->node_places[node]] = (int32_t)node;
}

TD_INLINE void td_list_kept_edge(const td_gate_args *args, int64_t edge)
{
    const int32_t place = args->edge_places[edge];
    if (place == args->edge_places[edge + 1])
        return;
    args->kept_edges[place] = (int32_t)edge;
    args->kept_source[place] = args->node_places[args->source[edge]];
    args->kept_target[place] = args->node_places[args->target[edge]];
    args->kept_origins[place] = args->origins ? args->origins[edge] : (int32_t)edge;
}

TD_INLINE void td_copy_kept_row(const td_kept_row_args *args, int64_t row, void *unused)
{
    (void)unused;
    const float *from = args->from + (int64_t)args->rows[row] * args->stride;
    for (int column = 0; column < args->stride; column += TD_ELEMENTS)
        td_store_padded(args->to + row * args->stride + column,
                        td_load_padded(from + column, args->stride - column), args->stride - column);
}

TD_INLINE void td_place_kept_score(const td_kept_score_args *args, int64_t edge)
{
    args->all_scores[args->origins[edge]] = args->scores[edge];
}

#endif
