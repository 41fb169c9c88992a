/* Fired cells to hits. Cells are sorted, and joined into runs along a row; runs that touch form a cluster; a
 * cluster is a hit, or on a stereo pair of strip modules, two are. Every sum is in the sorted order. */
#ifndef TD_KERNELS_CELLS_ARGS_H
#define TD_KERNELS_CELLS_ARGS_H

#include <stdbool.h>
#include <stdint.h>

#include "kernels/envelope.h"

enum { TD_ROW_STEP = 1 << 16 };

/* The low half of a cell's key, whose high half is its group. Rows and columns count from 1 in it, so that a
 * step to a neighbour never carries into another field. */
#define TD_CELL_PLACE(row, column) ((uint32_t)((row) + 1) * TD_ROW_STEP + (uint32_t)((column) + 1))

/* Rows count along a module's axis u, and columns along v. Lengths in mm. */
typedef struct {
    float centre[3], axes[2][3];
    float pitch[2], first[2]; /* `first` is the middle of cell 0, from the centre */
    float error_spans[2];     /* of a flat distribution with a hit's usual error */
    int32_t size[2];          /* rows, columns */
    int32_t volume_id, layer_id, module_id;
    int32_t partner;      /* the other side of a stereo pair, or -1 */
    td_envelope envelope; /* of its layer */
    bool is_barrel, is_front;
} td_cell_module;

/* Sums over cells, with coordinates in cells. */
typedef struct {
    double weight, moment; /* of the column */
} td_run_sums;

typedef struct {
    int32_t group;
    float position[3], length[2];
} td_cluster;

typedef struct {
    float beam[3];
    int32_t first_cluster, first_hit;
    uint64_t strip_pairs, max_strip_pairs;
} td_cell_event;

enum { TD_MADE_FLOATS = 6, TD_MADE_IDS = 3 };

/* A group is one module of one event: event * module_count + module. */
typedef struct {
    const td_cell_module *modules;
    int32_t module_count;
    bool errors_from_width;
    float strip_angle;

    td_cell_event *events; /* and one more */
    int32_t cell_count, run_count, cluster_count;
    const int32_t *group, *row, *column;
    const float *charge;

    const int32_t *order;           /* the cells, sorted by their keys */
    uint64_t *keys;                 /* in that order */
    int32_t *run_numbers;           /* [cell_count + 1]: flags, and then their scan */
    int32_t *run_starts;            /* [cell_count + 2], of which run_count + 1 matter */
    uint64_t *run_first, *run_last; /* keys */
    td_run_sums *run_sums;
    int32_t *source, *target; /* two edges for each run */
    const int32_t *labels;
    int32_t *cluster_numbers; /* [run_count + 1]: flags, and then their scan */
    int32_t *run_cluster, *cluster_offsets, *cluster_runs;
    td_cluster *clusters;
    int32_t *hit_offsets; /* [cluster_count + 1]: counts, and then their scan */

    float *floats[TD_MADE_FLOATS]; /* x, y, z, cluster_width, var_r, var_z */
    int32_t *ids[TD_MADE_IDS];     /* volume, layer, module */
    int32_t *hit_clusters, *cell_cluster;
    int32_t *strays; /* counts the hits that are outside their layers, or not finite */
} td_cell_args;

#endif
