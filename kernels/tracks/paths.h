/* Keeps, for each node of a component, its best path outward over nodes that no track has yet.
 *
 * The paths are first found in reverse topological order. When a track takes nodes, the paths that led to
 * them are marked stale, and are found again only when they are next needed. */
#ifndef TD_KERNELS_TRACKS_PATHS_H
#define TD_KERNELS_TRACKS_PATHS_H

#include "kernels/tracks/walk_args.h"
#include "kernels/vector.h"

/* A node's path is marked stale at most this often, which keeps the time linear in the size of the component.
 * After that its value may be out of date, but tracks through it still use only free nodes. */
enum { TD_MOST_REFRESHES = 16 };

/* Loops over a node's incoming or outgoing edges. `at` is an index in graph.edges[side]. */
#define TD_EACH_EDGE(at, graph, side, node)                                                                  \
    for (int32_t at = (graph).offsets[side][node]; (at) < (graph).offsets[side][(node) + 1]; (at)++)

/* Whether an edge is part of its component. */
TD_INLINE bool td_is_kept(const td_walk_args *args, int32_t edge)
{
    return args->scores[edge] > args->cuts.component_cut;
}

/* The node at the far end of one of a node's edges, if a path may go there, or else -1. A path may not use an
 * edge that scores too low or that closes a cycle, nor a node that a track has. */
TD_INLINE int32_t td_free_neighbour(const td_walk_args *args, td_side side, int32_t at)
{
    const int32_t edge = args->graph.edges[side][at];
    if (!td_is_kept(args, edge) || !(args->scores[edge] > args->cuts.min_score))
        return -1;
    const int32_t source = args->graph.source[edge], target = args->graph.target[edge];
    const int32_t far = side == TD_OUTGOING ? target : source;
    return args->walkers[source].rank < args->walkers[target].rank && !args->walkers[far].is_used ? far : -1;
}

/* Sorts a component's nodes topologically into `order`, by Kahn's algorithm with a first-in, first-out queue,
 * and resets their walkers. A cycle is broken at the lowest node that is left, and edges that then run
 * backwards are never followed. Returns whether any node has two edges on one side. */
TD_INLINE bool td_sort_component(const td_walk_args *args, const int32_t *members, int32_t count,
                                 int32_t *order)
{
    td_walker *walkers = args->walkers;
    bool branches = false;
    int32_t sorted = 0;
    for (int32_t i = 0; i < count; i++) {
        int32_t degrees[2] = {0, 0};
        for (int side = TD_INCOMING; side <= TD_OUTGOING; side++)
            TD_EACH_EDGE (at, args->graph, side, members[i])
                degrees[side] += td_is_kept(args, args->graph.edges[side][at]);
        branches = branches || degrees[TD_INCOMING] > 1 || degrees[TD_OUTGOING] > 1;
        const td_walker walker = {
            degrees[TD_INCOMING] ? -1 - degrees[TD_INCOMING] : sorted, -1, 0, 0, 0, 0, 0, 0};
        walkers[members[i]] = walker;
        if (walker.rank >= 0)
            order[sorted++] = members[i];
    }
    for (int32_t done = 0, lowest = 0; done < count; done++) {
        while (done == sorted && walkers[members[lowest]].rank >= 0)
            lowest++;
        if (done == sorted)
            order[walkers[members[lowest]].rank = sorted++] = members[lowest];
        TD_EACH_EDGE (at, args->graph, TD_OUTGOING, order[done]) {
            const int32_t edge = args->graph.edges[TD_OUTGOING][at], target = args->graph.target[edge];
            if (td_is_kept(args, edge) && walkers[target].rank < 0 && ++walkers[target].rank == -1)
                order[walkers[target].rank = sorted++] = target;
        }
    }
    return branches;
}

TD_INLINE float td_best_free_score(const td_walk_args *args, int32_t node)
{
    float best = 0;
    TD_EACH_EDGE (at, args->graph, TD_OUTGOING, node) {
        const float score = args->scores[args->graph.edges[TD_OUTGOING][at]];
        best = score > best && td_free_neighbour(args, TD_OUTGOING, at) >= 0 ? score : best;
    }
    return best;
}

/* Sets a node's `next` and `value` from the best of its successors' paths.
 *
 * TD_BEST_FIRST sums squared scores, so that one sure edge is worth more than two doubtful ones.
 * TD_LONGEST_IN_ORDER follows the best edge and any above branch_score. Between paths of equal value it takes
 * the one that starts with the lower score, as acorn does. */
TD_INLINE void td_choose_next(const td_walk_args *args, int32_t node)
{
    const bool by_weight = args->cuts.method == TD_BEST_FIRST;
    const float best_score = by_weight ? 0 : td_best_free_score(args, node);
    td_walker *walker = &args->walkers[node];
    float chosen_score = 0;
    walker->next = -1;
    walker->value = 0;
    TD_EACH_EDGE (at, args->graph, TD_OUTGOING, node) {
        const float score = args->scores[args->graph.edges[TD_OUTGOING][at]];
        const bool is_followed = score >= best_score || score > args->cuts.branch_score;
        const int32_t next = is_followed ? td_free_neighbour(args, TD_OUTGOING, at) : -1;
        if (next < 0)
            continue;
        const float value = args->walkers[next].value + (by_weight ? score * score : 1);
        if (value > walker->value || (value == walker->value && score <= chosen_score)) {
            walker->next = next;
            walker->value = value;
            chosen_score = score;
        }
    }
}

/* Brings the stale paths of a node, and of the nodes beyond it, up to date, outermost first. */
TD_INLINE void td_refresh(const td_walk_args *args, int32_t node, int32_t *stack)
{
    td_walker *walkers = args->walkers;
    for (int32_t depth = 0;;) {
        if (node >= 0 && walkers[node].is_stale) {
            walkers[node].is_stale = false;
            walkers[node].cursor = args->graph.offsets[TD_OUTGOING][node];
            stack[depth++] = node;
        }
        if (depth == 0)
            return;
        const int32_t top = stack[depth - 1];
        const bool has_more = walkers[top].cursor < args->graph.offsets[TD_OUTGOING][top + 1];
        node = has_more ? td_free_neighbour(args, TD_OUTGOING, walkers[top].cursor++) : -1;
        if (!has_more)
            td_choose_next(args, stack[--depth]);
    }
}

/* Marks as stale the paths that may lead to `node`, which a track has just taken. */
TD_INLINE void td_spoil_paths_to(const td_walk_args *args, int32_t node, int32_t *stack)
{
    int32_t depth = 0;
    for (stack[depth++] = node; depth > 0;) {
        node = stack[--depth];
        TD_EACH_EDGE (at, args->graph, TD_INCOMING, node) {
            const int32_t before = td_free_neighbour(args, TD_INCOMING, at);
            if (before < 0 || args->walkers[before].is_stale ||
                args->walkers[before].refreshes == TD_MOST_REFRESHES)
                continue;
            args->walkers[before].is_stale = true;
            args->walkers[before].refreshes++;
            stack[depth++] = before;
        }
    }
}

#endif
