#include "tests/unit/topo_reference.h"

#include <math.h>
#include <string.h>

float signal_over_noise(const plain_calorimeter *cells, const float *energy, int cell)
{
    return fabsf(energy[cell]) / cells->noise[cell];
}

/* By insertion, so equal seeds stay in order of cell. */
static int list_seeds(const plain_calorimeter *cells, const float *energy, int *seeds)
{
    int count = 0;
    for (int cell = 0; cell < cells->count; cell++) {
        const float ratio = signal_over_noise(cells, energy, cell);
        if (!(ratio > cells->seed))
            continue;
        int at = count++;
        for (; at > 0 && signal_over_noise(cells, energy, seeds[at - 1]) < ratio; at--)
            seeds[at] = seeds[at - 1];
        seeds[at] = cell;
    }
    return count;
}

/* Moves the cells of the cluster with the weaker seed to the other. */
static void merge(int *cluster_of, int count, int a, int b)
{
    for (int cell = 0; a != b && cell < count; cell++)
        if (cluster_of[cell] == (a > b ? a : b))
            cluster_of[cell] = a < b ? a : b;
}

/* Returns the length of `next`. */
static int grow_one_step(const plain_calorimeter *cells, const float *energy, int *cluster_of,
                         const int *current, int length, int *next)
{
    int added = 0;
    for (const int *cell = current; cell < current + length; cell++)
        for (int i = 0; i < cells->degree[*cell]; i++) {
            const int other = cells->neighbours[*cell][i];
            const float ratio = signal_over_noise(cells, energy, other);
            if (cluster_of[other] < 0 && ratio > cells->terminal) {
                cluster_of[other] = cluster_of[*cell];
                if (ratio > cells->grow)
                    next[added++] = other;
            } else if (ratio > cells->grow) {
                merge(cluster_of, cells->count, cluster_of[*cell], cluster_of[other]);
            }
        }
    return added;
}

int grow_clusters(const plain_calorimeter *cells, const float *energy, int cluster_of[MOST_CELLS],
                  int seeds[MOST_CELLS])
{
    int current[MOST_CELLS], next[MOST_CELLS], number_of[MOST_CELLS];
    const int seed_count = list_seeds(cells, energy, seeds);
    memset(cluster_of, -1, MOST_CELLS * sizeof *cluster_of);
    for (int i = 0; i < seed_count; i++)
        cluster_of[current[i] = seeds[i]] = i;
    for (int length = seed_count; length > 0; memcpy(current, next, (size_t)length * sizeof *next))
        length = grow_one_step(cells, energy, cluster_of, current, length, next);

    int count = 0;
    for (int i = 0; i < seed_count; i++)
        if (cluster_of[seeds[i]] == i) {
            seeds[count] = seeds[i];
            number_of[i] = count++;
        }
    for (int cell = 0; cell < cells->count; cell++)
        cluster_of[cell] = cluster_of[cell] < 0 ? -1 : number_of[cluster_of[cell]];
    return count;
}
