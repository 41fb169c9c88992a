/* Applies a gate: a stage whose scores decide which edges the rest of a network runs on. */
#ifndef TD_SRC_NETWORK_GATE_H
#define TD_SRC_NETWORK_GATE_H

#include "src/network/batch.h"

/* A batch's graph, or what gates have left of it. Its arrays are in device memory. */
typedef struct {
    int32_t rows[2]; /* by td_domain */
    td_graph edges;
    const int32_t *origins;     /* each edge's number in the batch; NULL until a gate has been applied */
    const int32_t *old_rows[2]; /* by td_domain: each row's number before the latest gate */
} td_kept_graph;

/* Drops the edges that score below `drop_below`, and the nodes that are left with none. It waits for the
 * lane, to learn how many remain. */
td_kept_graph td_apply_gate(td_lane *lane, const td_kept_graph *graph, const float *scores, float drop_below);

/* Copies the rows that the latest gate kept out of an array with `stride` floats in each. */
float *td_keep_rows(td_lane *lane, const td_kept_graph *graph, td_domain domain, const float *from,
                    int stride);

#endif
