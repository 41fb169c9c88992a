/* Gives a graph an order that depends on where its hits are, and not on their rows. A network sums over edges
 * in that order, so its scores then have the same bits however the request's rows were shuffled.
 *
 * The host sorts the hits that have edges by position, which numbers the nodes. It then sorts the edges by
 * their nodes, and repeats are dropped. */
#ifndef TD_KERNELS_GRAPHS_ORDER_H
#define TD_KERNELS_GRAPHS_ORDER_H

#include "kernels/graphs/graph_args.h"
#include "kernels/hit_lookup.h"

/* Makes a hit a node if isolated hits are kept. td_mark_nodes adds those that have an edge. */
TD_INLINE void td_start_nodes(const td_graph_order_args *args, int64_t row)
{
    const int32_t event = td_event_of_row(&args->hits, row);
    args->hit_event[row] = args->keeps_isolated && !args->has_failed[event] ? event : args->hits.event_count;
}

TD_INLINE bool td_is_real_edge(const td_graph_order_args *args, int64_t edge)
{
    return args->raw_source[edge] >= 0 && args->raw_source[edge] != args->raw_target[edge];
}

TD_INLINE void td_mark_nodes(const td_graph_order_args *args, int64_t edge)
{
    if (!td_is_real_edge(args, edge))
        return;
    const int32_t event = td_event_of_row(&args->hits, args->raw_source[edge]);
    if (args->has_failed[event])
        return;
    td_atomic_min(&args->hit_event[args->raw_source[edge]], event);
    td_atomic_min(&args->hit_event[args->raw_target[edge]], event);
}

TD_INLINE bool td_are_one_hit(const td_graph_order_args *args, int32_t a, int32_t b)
{
    bool same = args->hit_event[a] == args->hit_event[b];
    for (int i = 0; same && i < 3; i++)
        same = args->position[i][a] == args->position[i][b];
    return same;
}

/* Records each row's node. Hits at the same point all get the first one's, found by a binary search.
 * Otherwise a repeated hit would double its edges, and the copies would support each other's scores. */
TD_INLINE void td_number_nodes(const td_graph_order_args *args, int64_t node)
{
    const int32_t row = args->node_rows[node];
    int32_t first = (int32_t)node;
    for (int32_t low = 0, tried = first - 1; low < first; tried = low + (first - low) / 2) {
        if (td_are_one_hit(args, args->node_rows[tried], row))
            first = tried;
        else
            low = tried + 1;
    }
    args->row_nodes[row] = first;
}

/* Turns a raw edge's rows into nodes. An edge from a node to itself, or in a failed event, is sent to the
 * end. */
TD_INLINE void td_renumber_edges(const td_graph_order_args *args, int64_t edge)
{
    const bool is_kept = td_is_real_edge(args, edge) &&
                         args->hit_event[args->raw_source[edge]] < args->hits.event_count &&
                         args->row_nodes[args->raw_source[edge]] != args->row_nodes[args->raw_target[edge]];
    args->ends[0][edge] = is_kept ? args->row_nodes[args->raw_source[edge]] : args->hits.hit_count;
    args->ends[1][edge] = is_kept ? args->row_nodes[args->raw_target[edge]] : args->hits.hit_count;
}

/* Flags a sorted edge that differs from the one before. One more item writes a zero, for the scan. */
TD_INLINE void td_flag_distinct(const td_graph_order_args *args, int64_t at)
{
    bool is_new = at < args->source_offsets[args->hits.hit_count];
    if (is_new && at > 0) {
        const int32_t edge = args->edge_order[at], before = args->edge_order[at - 1];
        is_new = args->ends[0][edge] != args->ends[0][before] || args->ends[1][edge] != args->ends[1][before];
    }
    args->places[at] = is_new;
}

TD_INLINE void td_write_distinct(const td_graph_order_args *args, int64_t at)
{
    if (args->places[at] == args->places[at + 1])
        return;
    args->source[args->places[at]] = args->ends[0][args->edge_order[at]];
    args->target[args->places[at]] = args->ends[1][args->edge_order[at]];
}

/* Records where an event's edges start. One more item records the end of the last event's. */
TD_INLINE void td_tally_edges(const td_graph_order_args *args, int64_t event)
{
    args->first_edge[event] = args->places[args->source_offsets[args->first_node[event]]];
}

TD_INLINE void td_add_reverses(const td_reverse_args *args, int64_t edge)
{
    args->both_sources[2 * edge] = args->both_targets[2 * edge + 1] = args->source[edge];
    args->both_targets[2 * edge] = args->both_sources[2 * edge + 1] = args->target[edge];
}

#endif
