/* Splits each connected component of a scored graph into track candidates, and writes them end to end. */
#ifndef TD_KERNELS_TRACKS_WALK_H
#define TD_KERNELS_TRACKS_WALK_H

#include "kernels/hit_lookup.h"
#include "kernels/tracks/overlaps.h"

enum { TD_SHORTEST_CHAIN = 3 }; /* nodes, for TD_LONGEST_IN_ORDER to take an unbranched component whole */

/* The order of the heap of starting nodes: by the value of their paths, and then by number. */
TD_INLINE bool td_starts_before(const td_walker *walkers, int32_t a, int32_t b)
{
    return walkers[a].queued != walkers[b].queued ? walkers[a].queued > walkers[b].queued : a < b;
}

TD_INLINE void td_sift_down(const td_walker *walkers, int32_t *heap, int32_t count, int32_t at)
{
    const int32_t node = heap[at];
    for (int32_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && td_starts_before(walkers, heap[child + 1], heap[child]);
        if (!td_starts_before(walkers, heap[child], node))
            break;
        heap[at] = heap[child];
    }
    heap[at] = node;
}

/* Records the `count` nodes at `place` in args->found as a track, and returns where the next one goes. */
TD_INLINE int32_t td_accept_candidate(const td_walk_args *args, int32_t place, int32_t count)
{
    args->track_places[place] = 1;
    args->hit_places[place] = count;
    return place + count;
}

/* Takes the best path from a free node, with its overlaps. A path that is too short or too light is rejected
 * as a likely fake, but still uses up its nodes. Returns where the next track goes in args->found. */
TD_INLINE int32_t td_take_path(const td_walk_args *args, int32_t start, int32_t place, int32_t *stack)
{
    td_walker *walkers = args->walkers;
    int32_t length = 0, count = 0;
    const bool is_sure = args->cuts.method != TD_BEST_FIRST || walkers[start].value >= args->cuts.min_weight;
    for (int32_t node = start; node >= 0; node = walkers[node].next, length++) {
        td_choose_next(args, node);
        walkers[node].is_used = true;
    }
    for (int32_t before = -1, node = start; node >= 0; before = node, node = walkers[node].next)
        count += td_write_crossing(args, before, node, walkers[node].next, args->found + place + count);
    for (int32_t i = 0; i < count; i++)
        td_spoil_paths_to(args, args->found[place + i], stack);
    return is_sure && length >= args->cuts.min_hits ? td_accept_candidate(args, place, count) : place;
}

TD_INLINE void td_take_in_order(const td_walk_args *args, int32_t first, int32_t count)
{
    for (int32_t i = first, place = first; i < first + count; i++) {
        if (args->walkers[args->starts[i]].is_used)
            continue;
        td_refresh(args, args->starts[i], args->stack + first);
        place = td_take_path(args, args->starts[i], place, args->stack + first);
    }
}

/* Takes a component's paths in order of value, from a heap. A value can only fall, so the top is the best
 * once it is refreshed and has not fallen. If it has, it sinks and the new top is tried. */
TD_INLINE void td_take_best_first(const td_walk_args *args, int32_t first, int32_t count)
{
    td_walker *walkers = args->walkers;
    int32_t *heap = args->starts + first, place = first;
    for (int32_t i = 0; i < count; i++)
        walkers[heap[i]].queued = walkers[heap[i]].value;
    for (int32_t i = count / 2; i-- > 0;)
        td_sift_down(walkers, heap, count, i);
    while (count > 0) {
        td_walker *top = &walkers[heap[0]];
        if (!top->is_used)
            td_refresh(args, heap[0], args->stack + first);
        if (!top->is_used && top->value >= top->queued)
            place = td_take_path(args, heap[0], place, args->stack + first);
        top->queued = top->value;
        if (top->is_used)
            heap[0] = heap[--count];
        td_sift_down(walkers, heap, count, 0);
    }
}

/* Whether a component's nodes and ends of edges number more than largest_component. */
TD_INLINE bool td_is_giant(const td_walk_args *args, int32_t first, int32_t count)
{
    int32_t size = count;
    for (int32_t i = first; i < first + count && size <= args->largest_component; i++)
        for (int side = TD_INCOMING; side <= TD_OUTGOING; side++)
            size +=
                args->graph.offsets[side][args->members[i] + 1] - args->graph.offsets[side][args->members[i]];
    return size > args->largest_component;
}

/* Finds the tracks of one component. An item is a node, and does nothing unless it is its component's
 * lowest. */
TD_INLINE void td_walk_component(const td_walk_args *args, int64_t root)
{
    const int32_t first = args->member_offsets[root], count = args->member_offsets[root + 1] - first;
    if (count < 2 || count < args->cuts.min_hits)
        return;
    if (args->largest_component > 0 && td_is_giant(args, first, count)) {
        td_atomic_store(&args->tallies->met_giant, 1);
        return;
    }
    const bool branches = td_sort_component(args, args->members + first, count, args->starts + first);
    if (args->cuts.method == TD_WHOLE_COMPONENTS || (args->cuts.method == TD_LONGEST_IN_ORDER && !branches)) {
        for (int32_t i = first; i < first + count; i++)
            args->found[i] = args->starts[i];
        if (args->cuts.method == TD_WHOLE_COMPONENTS || count >= TD_SHORTEST_CHAIN)
            td_accept_candidate(args, first, count);
        return;
    }
    for (int32_t i = first + count; i-- > first;)
        td_choose_next(args, args->starts[i]);
    if (args->cuts.method == TD_BEST_FIRST)
        td_take_best_first(args, first, count);
    else
        td_take_in_order(args, first, count);
}

/* Writes the track that starts at a place in args->found, if one does. One more item writes the last
 * offset. */
TD_INLINE void td_write_candidate(const td_walk_args *args, int64_t place)
{
    const int32_t first = args->hit_places[place];
    const bool is_end = place == args->first_node[args->hits.event_count];
    const int32_t count = is_end ? 0 : args->hit_places[place + 1] - first;
    if (is_end || count > 0)
        args->track_offsets[args->track_places[place]] = first;
    for (int32_t i = 0; i < count; i++)
        args->track_hits[first + i] = args->node_rows[args->found[place + i]];
}

/* Records where an event's tracks start. One more item records the end of the last event's. */
TD_INLINE void td_tally_candidates(const td_walk_args *args, int64_t event)
{
    args->tallies[event].tracks = args->track_places[args->first_node[event]];
}

/* In a sparse event, raises the score of an edge that has no rival at either end.
 *
 * A network doubts a short track as much as chance ones were common in its training events. Their share falls
 * with the square of the number of hits, so the edge's odds are multiplied by (sparse_hits / hits)^2. */
TD_INLINE void td_raise_lone_edge(const td_walk_args *args, int64_t edge)
{
    const int32_t source = args->graph.source[edge], target = args->graph.target[edge];
    const int32_t *out = args->graph.offsets[TD_OUTGOING] + source,
                  *in = args->graph.offsets[TD_INCOMING] + target;
    const td_hit_event *event = &args->hits.events[td_event_of_row(&args->hits, args->node_rows[source])];
    const float score = args->scores[edge],
                ratio = (float)args->cuts.sparse_hits / (float)(event[1].first_hit - event->first_hit);
    const bool is_raised = ratio > 1 && score > 0 && out[1] - out[0] == 1 && in[1] - in[0] == 1;
    args->raised_scores[edge] = is_raised ? score / (score + (1 - score) / (ratio * ratio)) : score;
}

/* Flags the event of an edge whose score is negative or a NaN, which shows that the network overflowed. */
TD_INLINE void td_flag_overflow(const td_walk_args *args, int64_t edge)
{
    if (args->scores[edge] >= 0)
        return;
    const int32_t event = td_event_of_row(&args->hits, args->node_rows[args->graph.source[edge]]);
    td_atomic_exchange(&args->tallies[event].has_overflowed, 1);
}

#endif
