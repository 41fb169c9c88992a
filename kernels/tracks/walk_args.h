/* The arguments of the walk, which turns a graph with scored edges into track candidates.
 * docs/reference/gnn.md explains the methods and the cuts.
 *
 * Edges that score above component_cut join the nodes into connected components. One thread then splits each
 * component into paths (paths.h, walk.h), and adds the hits in overlapping modules (overlaps.h). */
#ifndef TD_KERNELS_TRACKS_WALK_ARGS_H
#define TD_KERNELS_TRACKS_WALK_ARGS_H

#include "kernels/graph.h"
#include "kernels/hits.h"

typedef enum {
    TD_BEST_FIRST,       /* takes the path with the largest sum of squared scores, again and again */
    TD_LONGEST_IN_ORDER, /* takes the longest path from each free node, in topological order */
    TD_WHOLE_COMPONENTS, /* takes each component as one track */
} td_walk_method;

typedef struct {
    td_walk_method method;
    float component_cut, min_score, branch_score;
    int min_hits;
    float min_weight; /* the least sum of squared scores, for TD_BEST_FIRST */
    /* A second hit on a layer is within [0] mm of the track, plus [1] for each mm along it. */
    float overlap[2];
    float strip_sigmas; /* a second strip hit may first be moved along its strip by this many of its errors */
    int sparse_hits;    /* an event with fewer has its scores raised; see td_raise_lone_edge */
} td_walk_cuts;

/* A layer of strips, which run along z in a barrel and along r on a disc. */
typedef struct {
    int32_t volume_id, layer_id, is_barrel;
    float slack; /* mm: how far two hits of one track may be apart along the strips */
} td_strip_layer;

/* The walk's state for one node. */
typedef struct {
    int32_t rank;   /* in topological order; until it has one, -1 minus its unsorted incoming edges */
    int32_t next;   /* the next node on its best path, or negative */
    float value;    /* of that path: its edges, or the sum of their squared scores */
    float queued;   /* the value by which it is placed in the heap, which may be out of date */
    int32_t cursor; /* among its outgoing edges, during a refresh */
    uint8_t is_used, is_stale, refreshes; /* a track has it; its path may be out of date; how often it was */
} td_walker;

typedef struct {
    int32_t tracks;         /* in the events before this one */
    int32_t has_overflowed; /* the network's arithmetic overflowed on one of its edges */
    int32_t met_giant;      /* only in the first tally: some component was over largest_component */
} td_walk_tally;

typedef struct {
    td_walk_cuts cuts;
    td_graph graph;
    const float *scores;
    td_hit_batch hits;
    const int32_t *node_rows;  /* each node's row in `hits` */
    const int32_t *first_node; /* by event, and one more */

    const td_strip_layer *strips; /* none unless strip_sigmas is set */
    int32_t strip_count;

    /* A component is named by its lowest node, n. Its nodes are in `members`, from member_offsets[n] up to
     * member_offsets[n + 1]. It has the same span of each of the next five arrays to itself. */
    const int32_t *member_offsets, *members;
    int32_t *starts, *stack;
    int32_t *found; /* the nodes of its tracks, end to end */
    /* These are zero, except at each track's first place in `found`, where they are 1 and the track's length.
     * A scan turns them into places in the output. */
    int32_t *track_places, *hit_places;

    int32_t largest_component; /* that one thread may walk, in nodes plus ends of edges; 0 for no limit */
    float *raised_scores;
    td_walker *walkers; /* by node */
    int32_t *track_offsets, *track_hits;
    td_walk_tally *tallies; /* event_count + 1 */
} td_walk_args;

#endif
