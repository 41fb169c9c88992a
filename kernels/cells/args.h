/* The arrays that turn fired cells, which are pixels or strips, into hits. docs/reference/cells.md has the
 * settings.
 *
 * clusters.h takes the cells in order of module, row and column. Neighbours in a row form a "run", and runs
 * that touch form a cluster. points.h makes a hit of each pixel cluster, and of each pair of strip clusters
 * that cross in a stereo pair of modules. Every sum is in the sorted order, so the order of the input does
 * not matter. */
#ifndef TD_KERNELS_CELLS_ARGS_H
#define TD_KERNELS_CELLS_ARGS_H

#include <stdbool.h>
#include <stdint.h>

#include "kernels/envelope.h"

enum { TD_ROW_STEP = 1 << 16 }; /* what a step to the next row adds to a key */

/* The low half of a cell's 64-bit key; the high half is its group. Rows and columns count from 1 here, so
 * that a step to a neighbour never carries into another field. */
#define TD_CELL_PLACE(row, column) ((uint32_t)((row) + 1) * TD_ROW_STEP + (uint32_t)((column) + 1))

/* A sensor. Its rows count along its axis u, and its columns along v; arrays of two are for u and v. Lengths
 * are in mm. */
typedef struct {
    float centre[3], axes[2][3];
    float pitch[2], first[2]; /* `first` is the middle of cell 0, from the module's centre */
    float error_spans[2];     /* the width of a flat distribution with a hit's usual error */
    int32_t size[2];          /* rows, columns */
    int32_t volume_id, layer_id, module_id;
    int32_t partner;          /* the module on the other side of a stereo pair, or -1 */
    td_envelope envelope;     /* of its layer */
    bool is_barrel, is_front; /* a stereo pair's hits are made by its front module */
} td_cell_module;

/* A run's total charge, and the sum of each cell's charge times its column. */
typedef struct {
    double weight, moment;
} td_run_sums;

typedef struct {
    int32_t group;
    float position[3], length[2]; /* its charge-weighted centre; its extent along u and v */
} td_cluster;

typedef struct {
    float beam[3];
    int32_t first_cluster, first_hit;
    /* The pairs of clusters to try; an event with too many is refused. */
    uint64_t strip_pairs, max_strip_pairs;
} td_cell_event;

enum { TD_MADE_FLOATS = 6, TD_MADE_IDS = 3 };

/* A group is one module of one event: event * module_count + module. */
typedef struct {
    const td_cell_module *modules;
    int32_t module_count;
    bool errors_from_width;
    float strip_angle;

    td_cell_event *events; /* one for each event, and one more */
    int32_t cell_count, run_count, cluster_count;
    const int32_t *group, *row, *column;
    const float *charge;

    const int32_t *order;           /* the cells, sorted by their keys */
    uint64_t *keys;                 /* in that order */
    int32_t *run_numbers;           /* [cell_count + 1]: 1 where a run starts, and then the scan of that */
    int32_t *run_starts;            /* [cell_count + 2]: each run's first cell, then the end, then rubbish */
    uint64_t *run_first, *run_last; /* the keys of each run's first and last cells */
    td_run_sums *run_sums;
    int32_t *source, *target; /* a graph of the runs that touch, with two edges for each run */
    const int32_t *labels;    /* by run: the lowest run of its cluster */
    int32_t *cluster_numbers; /* [run_count + 1]: 1 at each cluster's lowest run, and then the scan */
    /* Each run's cluster; the runs, grouped by cluster. */
    int32_t *run_cluster, *cluster_offsets, *cluster_runs;
    td_cluster *clusters;
    int32_t *hit_offsets; /* [cluster_count + 1]: counts, and then their scan */

    float *floats[TD_MADE_FLOATS]; /* x, y, z, cluster_width, var_r, var_z */
    int32_t *ids[TD_MADE_IDS];     /* volume, layer, module */
    int32_t *hit_clusters, *cell_cluster;
    int32_t *strays; /* counts the hits that are outside their layers, or not finite */
} td_cell_args;

#endif
