/* The arrays of CLUE, which clusters weighted points by their density, layer by layer. docs/reference/clue.md
 * explains the method.
 *
 * grid.h sorts the points by grid cell, search.h finds each one's density and parent, and clusters.h follows
 * the parents to the seeds. A "place" is an index in the order of event, grid cell and row. A "block" is
 * TD_CLUE_BLOCK consecutive places of one event. */
#ifndef TD_KERNELS_CLUE_ARGS_H
#define TD_KERNELS_CLUE_ARGS_H

#include <stdint.h>

#include "kernels/max_elements.h"

enum {
    TD_CLUE_BLOCK = TD_MAX_ELEMENTS,
    TD_MAX_CLUE_POINTS = 1 << 24 /* in an event, so that a float holds a row's number exactly */
};

typedef struct {
    float density_radius, seed_density, seed_distance, outlier_distance;
} td_clue_cuts;

/* Columns of points, or of clusters. */
typedef struct {
    float *x, *y, *weight;
    int32_t *layer;
} td_clue_columns;

/* One event's ring of grid cells. */
typedef struct {
    int32_t first_cell, cell_count; /* the count is a power of two */
    int32_t stride;                 /* from a cell to the next in y; at most half of the count */
} td_clue_grid;

typedef struct {
    td_clue_cuts cuts;
    double cells_per_length;
    uint64_t max_work;
    int32_t event_count, cluster_count;

    /* By event. Each `first_` array has one more entry. */
    const int32_t *first_point, *first_block;
    const td_clue_grid *grids;
    uint64_t *work; /* pairs of points that each search compares */
    int32_t *first_cluster;

    /* By row of the batch. */
    td_clue_columns points;
    int32_t *keys;         /* its grid cell; and later its cluster in the batch, or cluster_count for none */
    int32_t *parents;      /* a seed or an outlier is its own */
    int32_t *seeds_before; /* 1 at each seed, and then the scan of that */
    int32_t *labels;       /* its cluster in the event, or -1 */

    int32_t *grouped;      /* the rows, in order of their keys */
    int32_t *first_place;  /* by grid cell */
    int32_t *first_member; /* by cluster, in `grouped` */

    /* By place, and padded by a vector. */
    td_clue_columns placed;
    float *row; /* in the event */
    float *density;

    td_clue_columns clusters;
} td_clue_args;

/* The nearest higher point of each element. */
typedef struct {
    float distance[TD_MAX_ELEMENTS]; /* squared */
    float row[TD_MAX_ELEMENTS];
} td_clue_scratch;

#endif
