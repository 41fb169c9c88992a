/* Track building: from scored edges to lists of hits. */
#ifndef TD_SRC_TRACKS_WALK_H
#define TD_SRC_TRACKS_WALK_H

#include "src/fit/fitter.h"
#include "src/graphs/graph.h"

/* Reads a model's "tracks", which may be NULL. */
td_code td_walk_cuts_read(json_t *settings, td_walk_cuts *cuts, td_error *error);

/* `scores` is in device memory. An event with a score that is not a number gets its own error. */
td_code td_walk_graph(const td_walk_cuts *cuts, td_lane *lane, td_event *const *events,
                      const td_hit_batch *hits, const td_hit_graph *graph, const float *scores,
                      td_candidates *candidates);

#endif
