/* Finds a graph's connected components, by a union-find that many threads share without locks.
 *
 * A node's parent is always a lower node, so each component ends up under its lowest node, whatever the
 * timing. The host launches td_start_components on the nodes, td_join_components on the edges, and then
 * td_label_components. */
#ifndef TD_KERNELS_GRAPHS_COMPONENTS_H
#define TD_KERNELS_GRAPHS_COMPONENTS_H

#include "kernels/graphs/graph_args.h"
#include "kernels/vector.h"

TD_INLINE void td_start_components(const td_component_args *args, int64_t node)
{
    args->parents[node] = (int32_t)node;
}

/* Finds a node's root, and shortens the path on the way. That may overwrite a parent that another thread has
 * just given to a node that was not a root. It is safe, because td_join_nodes then goes on to join the old
 * parent too. */
TD_INLINE int32_t td_find_root(int32_t *parents, int32_t node)
{
    for (;;) {
        const int32_t parent = td_atomic_load(&parents[node]), next = td_atomic_load(&parents[parent]);
        if (next == parent)
            return parent;
        td_atomic_store(&parents[node], next);
        node = next;
    }
}

/* Joins the components of two nodes. Returns a node of the result, at or near its root. */
TD_INLINE int32_t td_join_nodes(int32_t *parents, int32_t a, int32_t b)
{
    while (a != b) {
        a = td_find_root(parents, a);
        b = td_find_root(parents, b);
        const int32_t low = a < b ? a : b, high = a < b ? b : a;
        /* If another thread has just given `high` a parent, that parent must still be joined to `low`. */
        const int32_t before = td_atomic_min(&parents[high], low);
        a = before == high ? low : before;
        b = low;
    }
    return a;
}

TD_INLINE void td_join_components(const td_component_args *args, int64_t edge)
{
    if (!args->scores || args->scores[edge] > args->cut)
        td_join_nodes(args->parents, args->source[edge], args->target[edge]);
}

TD_INLINE void td_label_components(const td_component_args *args, int64_t node)
{
    args->labels[node] = td_find_root(args->parents, (int32_t)node);
}

#endif
