/* Candidates that compete for hits, in any track finder. A weight is the log of the odds that a candidate's
 * hits are one particle's, and not there by chance. */
#ifndef TD_KERNELS_TRACKS_CONTEST_ARGS_H
#define TD_KERNELS_TRACKS_CONTEST_ARGS_H

#include <stdint.h>

#include "kernels/hits.h"

enum { TD_TIE_LIMIT = 4096 };

typedef struct {
    float min_weight, trusted_weight;
    float vertex_weight, vertex_reach[2]; /* the reach is in mm: [0] + [1] |tau| */
    float max_shared;                     /* of a track's hits */
} td_contest_cuts;

typedef enum { TD_RIVAL_OUT, TD_RIVAL_OPEN, TD_RIVAL_ACCEPTED } td_rival_stage;

typedef struct {
    int32_t event, stage, hit_count;
    int32_t tie;           /* below TD_TIE_LIMIT: orders equal weights */
    float weight, tau, z0; /* z0 is from the beam spot */
} td_rival;

typedef struct {
    td_contest_cuts cuts;
    int32_t event_count, hit_count, count, stride;
    td_rival *rivals;
    const int32_t *hits; /* [rival][stride], each below hit_count */

    int32_t *z0_votes; /* [event][TD_Z0_BINS], and one more */
    uint32_t *sort_keys[3];
    const int32_t *by_weight;         /* rivals, by event and then heaviest first */
    const int32_t *first_place;       /* in `by_weight`, by event, and one more */
    int32_t *bids, *owners;           /* by hit: the first place that wants it, and that has it */
    int32_t *kept_tracks, *kept_hits; /* count + 1, by place */
} td_contest_args;

#endif
