/* The arrays of topological clustering in a calorimeter. docs/reference/calorimeter.md explains the method.
 *
 * A cell's |energy| / noise makes it a seed, a growing cell, a terminal cell or none. grow.h joins
 * neighbouring seed and growing cells into clusters, which the terminal cells beside them then join. sums.h
 * adds up each cluster.
 *
 * Few cells matter, so bit masks find them, and only they are visited. A "word" is 32 cells of one event. A
 * "node" is a seed or growing cell, numbered through the batch. A "run" is consecutive cells of one word and
 * one cluster. */
#ifndef TD_KERNELS_CALO_ARGS_H
#define TD_KERNELS_CALO_ARGS_H

#include <stdint.h>

enum { TD_WORD_CELLS = 32, TD_MAX_CALO_CELLS = 1 << 24 };

typedef struct {
    float eta, phi; /* phi from -pi to pi */
} td_cell_direction;

typedef struct {
    const float *noise; /* GeV, by cell */
    const td_cell_direction *directions;
    const int32_t *first_neighbour, *neighbours; /* each cell's neighbours are in rising order */
    int32_t cell_count;
} td_calo_geometry;

/* Limits on |energy| / noise. */
typedef struct {
    float seed, grow, terminal;
} td_calo_thresholds;

typedef struct {
    int32_t event, cell;
    int32_t first_neighbour, neighbour_count;
} td_calo_node;

/* Sums over cells. A cell's weight is its |energy|, and `eta` and `phi` are weighted by that. phi is measured
 * from the cluster's strongest seed, so that it does not wrap round. */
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
    uint32_t *node_bits, *valid_bits; /* the cells above the growing threshold, and above the terminal one */
    uint32_t *run_bits;               /* the cells that start a run */
    uint32_t *labelled_bits;          /* the cells that a cluster claimed, even if they are not valid */
    int32_t *first_node, *first_run;

    /* By node. A seed's strength is minus the bits of its |energy| / noise, so that td_atomic_min finds the
     * strongest. A growing cell's is 0. */
    int32_t node_count;
    td_calo_node *nodes;
    int32_t *parents, *roots, *strengths;
    int32_t *best_strengths, *best_seeds; /* at a root: of its component */
    int32_t *numbers;                     /* at a root: its cluster's place in `ranked`, or -1 */
    int32_t *first_found;                 /* 1 at each cluster's root, and then the scan of that */

    /* The sort keys of each cluster, in order of root. */
    int32_t *found_seeds, *found_strengths, *found_events;
    /* The clusters in their final order; each event's first, then the end. */
    const int32_t *ranked, *first_cluster;
    float *seed_phis; /* by number */
    int32_t *labels;  /* [event][cell]: its cluster's number in the event, or -1; labels[-1] is readable */

    td_calo_sums *run_sums;
    int32_t *run_clusters, *runs, *first_cluster_run; /* the last two group the runs by cluster */
    float *columns[TD_CLUSTER_COLUMNS];
} td_calo_args;

#endif
