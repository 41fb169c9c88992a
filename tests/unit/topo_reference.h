/* Topological clustering as ATLAS first wrote it (Fernandes, section 2.1): lists of cells, a step at a time.
 * It shares no code with the kernels. */
#ifndef TD_TESTS_UNIT_TOPO_REFERENCE_H
#define TD_TESTS_UNIT_TOPO_REFERENCE_H

#include <stdbool.h>

enum { MOST_CELLS = 800, MOST_NEIGHBOURS = 160 };

typedef struct {
    int count;
    float eta[MOST_CELLS], phi[MOST_CELLS], noise[MOST_CELLS];
    int degree[MOST_CELLS], neighbours[MOST_CELLS][MOST_NEIGHBOURS];
    float seed, grow, terminal;
} plain_calorimeter;

float signal_over_noise(const plain_calorimeter *cells, const float *energy, int cell);

/* Returns the number of clusters, which are numbered from the strongest seed. Gives each cell's cluster or
 * -1, and each cluster's strongest seed. A terminal cell goes to the first cluster that reaches it. */
int grow_clusters(const plain_calorimeter *cells, const float *energy, int cluster_of[MOST_CELLS],
                  int seeds[MOST_CELLS]);

#endif
