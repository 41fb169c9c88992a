/* A module map in device memory, and the arguments of its kernels. docs/reference/gnn.md defines the cuts.
 *
 * A module map lists the triplets of modules that particles cross, each with cuts on its hits. Two hits are
 * joined by an edge if they are among three that pass all the cuts of one triplet. */
#ifndef TD_KERNELS_GRAPHS_MODULE_MAP_ARGS_H
#define TD_KERNELS_GRAPHS_MODULE_MAP_ARGS_H

#include "kernels/graphs/budget_args.h"
#include "kernels/hits.h"

/* The values of a doublet. The first four have cuts, in the order of a map file's columns. */
enum { TD_MAP_Z0, TD_MAP_DPHI, TD_MAP_PHI_SLOPE, TD_MAP_DETA, TD_MAP_DZ_DR, TD_MAP_DY_DX, TD_MAP_VALUES };
enum { TD_MAP_DOUBLET_CUTS = TD_MAP_DZ_DR };
/* Where a triplet's cuts start: on its inner doublet, on its outer one, and on the two together. */
enum {
    TD_MAP_INNER = 0,
    TD_MAP_OUTER = TD_MAP_DOUBLET_CUTS,
    TD_MAP_DIFF_DZ_DR = 2 * TD_MAP_DOUBLET_CUTS,
    TD_MAP_DIFF_DY_DX,
    TD_MAP_TRIPLET_CUTS
};

typedef struct {
    float max, min; /* both inclusive */
} td_map_range;

/* Two modules that follow each other in some triplet. */
typedef struct {
    td_map_range cuts[TD_MAP_DOUBLET_CUTS]; /* the loosest of all those triplets' cuts */
    int32_t to;                             /* the second module */
    int32_t first_triplet; /* the triplets that start with this pair end at the next pair's first */
} td_map_pair;

typedef struct {
    td_map_range cuts[TD_MAP_TRIPLET_CUTS];
    int32_t outer_pair; /* its second and third modules */
} td_map_triplet;

typedef struct {
    int32_t module_count, pair_count, triplet_count;
    int32_t *first_pair; /* [module_count + 1]: the pairs that start at each module */
    td_map_pair *pairs;  /* [pair_count + 1] */
    td_map_triplet *triplets;
} td_module_map;

enum { TD_MAP_X, TD_MAP_Y, TD_MAP_Z, TD_MAP_R, TD_MAP_PHI, TD_MAP_ETA, TD_MAP_COORDINATES };
enum { TD_MAP_NO_DOUBLETS = -1 };

/* Places in the arrays of doublets and of `runs`. */
typedef struct {
    uint64_t doublets, runs;
} td_map_cursor;

/* A "group" is the hits of one module in one event, and is numbered event * module_count + module. A "run" is
 * the doublets from one hit to one other module. */
typedef struct {
    td_module_map map;
    td_hit_batch hits;
    td_graph_budget budget;

    int32_t *first_hit, *row; /* where each group starts in `row`; hits in no module come last */
    float *coordinates[TD_MAP_COORDINATES]; /* in the order of `row` */

    td_map_cursor *cursors; /* by event: first the room that it needs, then its next free place */
    td_map_cursor *needs;   /* by group */
    /* first_run is [event][pair], and is set only where the pair's first module has hits. It is
     * TD_MAP_NO_DOUBLETS, or a place `start` in `runs`. The doublets from that module's hit i are then
     * runs[start + i] up to runs[start + i + 1]. */
    int32_t *first_run, *runs;

    float *values[TD_MAP_VALUES]; /* by doublet */
    float *ends[2];               /* by doublet: its two hits' places in `row`, as bits */
    int32_t *is_edge;             /* by doublet, with one more for the scan; starts as zeros */
    int32_t *edge_ends[2];        /* the result: each edge's two rows */
} td_module_map_args;

#endif
