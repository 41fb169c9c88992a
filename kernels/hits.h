/* The hit columns of a batch, in device memory. The events lie end to end, and rows are numbered across the
 * batch. */
#ifndef TD_KERNELS_HITS_H
#define TD_KERNELS_HITS_H

#include <stdint.h>

enum { TD_NO_COLUMN = -1 };

enum { TD_Z0_BINS = 4096 }; /* in an event's histogram of z0; see kernels/z0_votes.h */

typedef struct {
    int32_t first_hit; /* the event's first row */
    /* Where the event's part of each optional column starts, or TD_NO_COLUMN. */
    int32_t first_width, first_var_r, first_var_z;
    float beam[3]; /* the beam spot's x, y and z, in mm */
} td_hit_event;

/* Positions are as the request gave them, in mm. */
typedef struct td_hit_batch {
    const td_hit_event *events; /* event_count + 1; the last only marks the end of the rows */
    int32_t event_count, hit_count;
    const float *x, *y, *z, *cluster_width, *var_r, *var_z;
    const int32_t *volume_id, *layer_id;
} td_hit_batch;

#endif
