/* Builds track candidates from a graph whose edges a network has scored, by walking along its best paths.
 * docs/reference/gnn.md describes the methods. */
#ifndef TD_SRC_TRACKS_WALK_H
#define TD_SRC_TRACKS_WALK_H

#include "src/fit/fitter.h"
#include "src/graphs/graph.h"

/* Reads a model's "tracks", or gives the defaults if `settings` is NULL. */
td_code td_walk_cuts_read(json_t *settings, td_walk_cuts *cuts, td_error *error);

/* Finds a batch's candidates, in the lane's scratch, and waits for the lane. `scores` has one value for each
 * edge, in device memory. An event with a score that is not a number gets its own error. Returns a failure of
 * the whole batch. */
td_code td_walk_graph(const td_walk_cuts *cuts, const td_detector *detector, td_lane *lane,
                      td_event *const *events, const td_hit_batch *hits, const td_hit_graph *graph,
                      const float *scores, td_candidates *candidates);

#endif
