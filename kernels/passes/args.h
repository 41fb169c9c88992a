/* The arrays of a sequence of passes, each of which searches the hits that earlier tracks have left.
 * docs/reference/all-tracks.md describes the method.
 *
 * leftovers.h copies those hits into a batch of their own, which the seeder and the follower take as they
 * would any other. collection.h keeps each pass's tracks, and in the end sorts them by event for the fit. */
#ifndef TD_KERNELS_PASSES_ARGS_H
#define TD_KERNELS_PASSES_ARGS_H

#include "kernels/fit/args.h"

/* The hits that no track has, as the columns of a td_hit_batch. */
typedef struct {
    td_hit_event *events;
    float *x, *y, *z, *cluster_width, *var_r, *var_z;
    int32_t *volume_id, *layer_id;
    int32_t *rows; /* each one's row in the whole batch */
} td_leftovers;

/* Lists of hits: list i is rows[offsets[i]] up to rows[offsets[i + 1]]. */
typedef struct {
    int32_t *offsets, *rows;
    td_track_history *histories;
} td_hit_lists;

typedef struct {
    td_hit_batch batch;
    int32_t *is_taken; /* by row */
    int32_t *places;   /* by row, and one more: whether it is left, and after a scan its place among those */
    td_leftovers left;

    /* The latest pass's tracks, as the follower gives them. Their rows are places in `left`. */
    const int32_t *offsets, *rows;
    const td_track_history *histories;
    int32_t pass;

    td_hit_lists found;               /* the tracks of all passes so far, with rows of the whole batch */
    int32_t *found_events;            /* by track */
    int32_t found_tracks, found_hits; /* their numbers before the latest pass */

    const int32_t *order; /* the found tracks, by event */
    td_hit_lists sorted;
} td_pass_args;

#endif
