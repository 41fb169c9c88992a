/* The contest for hits, with which ftf_tracks and pixel_tracks end. Each candidate track is a "rival".
 * vertex_prior.h completes the rivals' weights, and ambiguity.h lets the heaviest keep their hits.
 *
 * A weight is the log of the odds that a candidate's hits are one particle's, and not there by chance. */
#ifndef TD_KERNELS_TRACKS_CONTEST_ARGS_H
#define TD_KERNELS_TRACKS_CONTEST_ARGS_H

#include <stdint.h>

#include "kernels/hits.h"

enum { TD_TIE_LIMIT = 4096 };

typedef struct {
    float min_weight, trusted_weight;     /* to stay in the contest; to vote for a z0 */
    float vertex_weight, vertex_reach[2]; /* the reach is in mm: [0] + [1] |tau| */
    float max_shared;                     /* the share of a track's hits that heavier tracks may have too */
} td_contest_cuts;

/* An open rival is still undecided. */
typedef enum { TD_RIVAL_OUT, TD_RIVAL_OPEN, TD_RIVAL_ACCEPTED } td_rival_state;

typedef struct {
    int32_t event, state, hit_count; /* the state is a td_rival_state */
    int32_t tie;                     /* below TD_TIE_LIMIT: orders equal weights */
    float weight, tau, z0;           /* z0 is from the beam spot */
} td_rival;

typedef struct {
    td_contest_cuts cuts;
    /* hit_count is the batch's, and `count` the number of rivals. */
    int32_t event_count, hit_count, count, stride;
    td_rival *rivals;
    const int32_t *hits; /* [rival][stride], each below hit_count */

    int32_t *z0_votes; /* [event][TD_Z0_BINS], and one more */
    uint32_t *sort_keys[3];
    const int32_t *by_weight;   /* the rivals by event, then heaviest first; an index here is a "place" */
    const int32_t *first_place; /* each event's first place, then the end */
    int32_t *bids, *owners;     /* by hit: the lowest place that wants it, and the lowest that has it */
    /* By place: the tracks (0 or 1) and hits that it gives; one more, to scan. */
    int32_t *kept_tracks, *kept_hits;
} td_contest_args;

#endif
