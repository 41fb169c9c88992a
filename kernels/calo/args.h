/* What the kernels of topological clustering work on.
 *
 * Few cells matter, so they are found by bit masks, and only they are visited. A "word" is 32 cells of one
 * event. A "node" is a seed or growing cell, numbered through the batch. A "run" is consecutive cells of one
 * word and one cluster. */
#ifndef TD_KERNELS_CALO_ARGS_H
#define TD_KERNELS_CALO_ARGS_H

#include <stdint.h>

enum { TD_WORD_CELLS = 32, TD_MAX_CALO_CELLS = 1 << 24 };

typedef struct {
    float eta, phi; /* phi from -pi to pi */
} td_cell_direction;

typedef struct {
    const float *noise;
    const td_cell_direction *directions;
    const int32_t *first_neighbour, *neighbours; /* each cell's, in rising order */
    int32_t cell_count;
} td_calo_geometry;

typedef struct {
    float seed, grow, terminal;
} td_calo_thresholds;

typedef struct {
    int32_t event, cell;
    int32_t first_neighbour, neighbour_count;
} td_calo_node;

/* Weights are absolute energies. phi is measured from the cluster's strongest seed. */
typedef struct {
    double energy, weight, eta, phi;
} td_calo_sums;

enum { TD_CLUSTER_ENERGY, TD_CLUSTER_ET, TD_CLUSTER_ETA, TD_CLUSTER_PHI, TD_CLUSTER_COLUMNS };

typedef struct {
    td_calo_geometry geometry;
    td_calo_thresholds thresholds;
    int32_t event_words; /* words in each event */
    const float *energy; /* [event][cell] */

    /* By word. Each `first_` array has one more entry, and holds counts until it is scanned. */
    uint32_t *node_bits, *valid_bits;
    uint32_t *run_bits,
        *labelled_bits; /* where runs start; and the cells that were claimed, even if invalid */
    int32_t *first_node, *first_run;

    /* By node. A strength is minus the bits of a seed's signal over noise, so the least is the strongest. */
    int32_t node_count;
    td_calo_node *nodes;
    int32_t *parents, *roots, *strengths;
    int32_t *best_strengths, *best_seeds,
        *numbers; /* only at roots; a number is a place in `ranked`, or -1 */
    int32_t *first_found;

    int32_t *found_seeds, *found_strengths, *found_events; /* by cluster, in order of root: its sort keys */
    const int32_t *ranked, *first_cluster; /* those in their final order; by event, with one more */
    float *seed_phis;                      /* by number */
    int32_t *labels; /* [event][cell], with one more in front: the number within the event, or -1 */

    td_calo_sums *run_sums;
    int32_t *run_clusters, *runs, *first_cluster_run; /* the last two group the runs by cluster */
    float *columns[TD_CLUSTER_COLUMNS];
} td_calo_args;

#endif
