/* Arguments of the kernels that turn scored edges into track candidates. See docs/reference/gnn.md. */
#ifndef TD_KERNELS_TRACKS_WALK_ARGS_H
#define TD_KERNELS_TRACKS_WALK_ARGS_H

#include "kernels/graph.h"
#include "kernels/hits.h"

typedef enum { TD_BEST_FIRST, TD_LONGEST_IN_ORDER, TD_WHOLE_COMPONENTS } td_walk_method;

typedef struct {
    td_walk_method method;
    float component_cut, min_score, branch_score;
    int min_hits;
    float min_weight; /* of a path, for TD_BEST_FIRST */
    float overlap[2]; /* mm, and mm per mm along the track: how far from it a second hit on a layer may be */
    int sparse_hits;  /* an event with fewer has its scores raised; see td_raise_lone_edge */
} td_walk_cuts;

typedef struct {
    int32_t rank;   /* in topological order; until then, -1 less the incoming edges yet to be passed */
    int32_t next;   /* on its best path, or negative */
    float value;    /* of that path */
    float queued;   /* the value that it has in the heap */
    int32_t cursor; /* among its outgoing edges, during a refresh */
    uint8_t is_used, is_stale, refreshes;
} td_walker;

typedef struct {
    int32_t tracks; /* of the events before it */
    int32_t has_overflowed;
    int32_t met_giant; /* in the first tally: a component was too large to be walked */
} td_walk_tally;

typedef struct {
    td_walk_cuts cuts;
    td_graph graph;
    const float *scores;
    td_hit_batch hits;
    const int32_t *node_rows;
    const int32_t *first_node; /* by event, and one more */

    /* The nodes of the component under node n are members[member_offsets[n]] up to member_offsets[n + 1]. The
     * next five arrays lend a component the same span. */
    const int32_t *member_offsets, *members;
    int32_t *starts, *stack;
    int32_t *found; /* the nodes of its tracks, end to end */
    /* Zero, but at each track's first place in `found`: 1, and its length. Both are then scanned. */
    int32_t *track_places, *hit_places;

    int32_t largest_component; /* in nodes and ends of edges; 0 for any */
    float *raised_scores;
    td_walker *walkers; /* by node */
    int32_t *track_offsets, *track_hits;
    td_walk_tally *tallies; /* event_count + 1 */
} td_walk_args;

#endif
