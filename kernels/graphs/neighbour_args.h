/* The arguments of the search for each hit's neighbours in an embedding, which builds a graph by metric
 * learning.
 *
 * A network has given each hit a point, such that hits of one track lie close together. grid.h sorts the
 * points into a grid, and neighbours.h searches the grid cells around each. */
#ifndef TD_KERNELS_GRAPHS_NEIGHBOUR_ARGS_H
#define TD_KERNELS_GRAPHS_NEIGHBOUR_ARGS_H

#include <stdbool.h>

#include "kernels/graphs/budget_args.h"
#include "kernels/hits.h"

enum {
    TD_GRID_AXES = 3, /* the grid is over the embedding's first three dimensions */
    TD_MAX_NEIGHBOURS = 2000,
    TD_MAX_CANDIDATES = 3072, /* held for one point, before the furthest are dropped */
    TD_POINTS_PER_ITEM = 8
};

typedef struct {
    int dimensions;
    bool two_heads; /* a hit then has one point to search from, and another to be found at */
    float radius;
    int neighbours;          /* the most for each hit */
    int sides[TD_GRID_AXES]; /* the number of grid cells from -1 to 1, along each axis */
} td_neighbour_settings;

/* The hits that are embedded are "nodes". A "place" is an index in the order of event, grid cell, x, y and
 * z. */
typedef struct {
    td_neighbour_settings settings;
    td_hit_batch hits;
    td_graph_budget budget;
    int32_t node_count, cell_count; /* the batch's nodes; the grid cells of one event */

    const int32_t *row; /* of each node */
    /* [node][stride]: the point to search from, and then, with two heads, the point to be found at. Both are
     * scaled to unit length in place. */
    float *points;
    int stride;
    int32_t *overflowed; /* by event: the lowest row whose point is not finite */

    int32_t *cell;        /* of each node: event * cell_count + its cell in the grid */
    int32_t *first_place; /* by grid cell */
    int32_t *grouped;     /* the nodes, grouped by grid cell */
    float *position[3];   /* x, y and z, in the order of `grouped` */
    int32_t *node;        /* by place */
    float *columns;       /* [dimensions + 1][column_stride], by place: the point, then the row as bits */
    int64_t column_stride;

    uint64_t *edge_count; /* goes on counting past edge_capacity */
    int32_t edge_capacity;
    float *ends[2]; /* each edge's two rows, as bits */
} td_neighbour_args;

/* The neighbours found so far for one point, in the order of their places. Rows are stored as bits. */
typedef struct {
    float distance[TD_MAX_CANDIDATES + 2 * TD_MAX_ELEMENTS]; /* squared */
    float row[TD_MAX_CANDIDATES + 2 * TD_MAX_ELEMENTS];
} td_candidate_scratch;

#endif
