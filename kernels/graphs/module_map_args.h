/* A module map as its kernels read it, and their arguments. docs/reference/gnn.md defines the cuts. */
#ifndef TD_KERNELS_GRAPHS_MODULE_MAP_ARGS_H
#define TD_KERNELS_GRAPHS_MODULE_MAP_ARGS_H

#include "kernels/graphs/budget_args.h"
#include "kernels/hits.h"

/* What is known of a doublet. The first four have cuts, in the order of a map's columns. */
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
    td_map_range cuts[TD_MAP_DOUBLET_CUTS]; /* the loosest of all those triplets */
    int32_t to;                             /* the second module */
    int32_t first_triplet;                  /* of those that start with it; they end at the next pair's */
} td_map_pair;

typedef struct {
    td_map_range cuts[TD_MAP_TRIPLET_CUTS];
    int32_t outer_pair;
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

/* A "cell" is a module of one event: event * module_count + module. */
typedef struct {
    td_module_map map;
    td_hit_batch hits;
    td_graph_budget budget;

    int32_t *first_hit, *row; /* the hits by cell; those in no module come last */
    float *coordinates[TD_MAP_COORDINATES];

    td_map_cursor *cursors; /* by event: first the room that it needs, then the next that is free */
    td_map_cursor *needs;   /* by cell */
    /* [event][pair], for pairs whose first module has hits: where the pair's runs start. The doublets from
     * that module's hit i are runs[start + i] up to runs[start + i + 1]. */
    int32_t *first_run, *runs;

    float *values[TD_MAP_VALUES];
    float *ends[2];   /* the bits of the two hits' places in `row` */
    int32_t *is_edge; /* starts as zeros, with one to spare */
    int32_t *edge_ends[2];
} td_module_map_args;

#endif
