/* Arguments of the search for each hit's neighbours in an embedding. */
#ifndef TD_KERNELS_GRAPHS_NEIGHBOUR_ARGS_H
#define TD_KERNELS_GRAPHS_NEIGHBOUR_ARGS_H

#include <stdbool.h>

#include "kernels/graphs/budget_args.h"
#include "kernels/hits.h"

enum {
    TD_GRID_AXES = 3, /* the first of the embedding's */
    TD_MAX_NEIGHBOURS = 2000,
    TD_MAX_CANDIDATES = 3072, /* held for one point before the furthest are dropped */
    TD_POINTS_PER_ITEM = 8
};

typedef struct {
    int dimensions;
    bool two_heads; /* a hit then has one point to search from, and another to be found at */
    float radius;
    int neighbours;
    int sides[TD_GRID_AXES]; /* cells from -1 to 1 */
} td_neighbour_settings;

/* The hits that are embedded are "nodes". A "place" is a position in the order of event, cell, x, y and z. */
typedef struct {
    td_neighbour_settings settings;
    td_hit_batch hits;
    td_graph_budget budget;
    int32_t node_count, cell_count; /* the latter is for one event */

    const int32_t *row; /* of each node */
    /* [node][stride]: the point to search from, then with two heads the other. Made unit length in place. */
    float *points;
    int stride;
    int32_t *overflowed; /* by event: the least row whose point has no direction */

    int32_t *cell;        /* of each node: event * cell_count + its cell in the grid */
    int32_t *first_place; /* by cell */
    int32_t *grouped;     /* the nodes by cell */
    float *position[3];   /* of those */
    int32_t *node;        /* by place */
    float *columns;       /* [dimensions + 1][column_stride], by place: the point, then the bits of the row */
    int64_t column_stride;

    uint64_t *edge_count; /* counts on past the capacity */
    int32_t edge_capacity;
    float *ends[2]; /* the bits of rows */
} td_neighbour_args;

/* The candidates of one point, in the order of their places. */
typedef struct {
    float distance[TD_MAX_CANDIDATES + 2 * TD_MAX_ELEMENTS]; /* squared */
    float row[TD_MAX_CANDIDATES + 2 * TD_MAX_ELEMENTS];
} td_candidate_scratch;

#endif
