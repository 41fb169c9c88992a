/* CLUE: clusters weighted points by their density, layer by layer. docs/reference/clue.md describes it. */
#ifndef TD_SRC_CLUE_RUN_H
#define TD_SRC_CLUE_RUN_H

#include "kernels/clue/args.h"
#include "src/device/device.h"

/* What the host learns of each event, in the lane's host scratch. */
typedef struct {
    const int32_t *first_cluster; /* and then their total */
    const uint64_t *work;         /* if it is above `max_work`, the event's results mean nothing */
} td_clue_tally;

/* Clusters a batch. The caller sets the cuts, max_work, event_count and points of `args`. `first_point` is on
 * the host: each event's first row, then their total. The results are `labels` and `clusters`, in the lane's
 * scratch, and may be only queued on return. */
td_code td_find_clue_clusters(td_lane *lane, td_clue_args *args, const int32_t *first_point,
                              td_clue_tally *tally);

#endif
