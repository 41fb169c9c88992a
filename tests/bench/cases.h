/* Each makes the inputs of one sort of model and times it, if its label has `only` in it. */
#ifndef TD_TESTS_BENCH_CASES_H
#define TD_TESTS_BENCH_CASES_H

#include "tests/support/random_network.h"

typedef struct {
    const char *models, *only, *event, *modules, *points;
    td_device *device;
    int lanes; /* to find the throughput of this many, or 0 */
} options;

/* A `pileup` of 0 stands for the real event in `--event`. */
void time_hits(const options *given, const char *name, int pileup, size_t batch);
/* A default model that takes the cells of the CMS detector. */
void time_cms(const options *given, const char *name, size_t batch);
/* The cells beside `--event`, on the modules in `--modules`. */
void time_cells(const options *given);
void time_fit(const options *given, const char *name);
void time_vertices(const options *given, int pileup, size_t batch);
/* Events take turns, so that no cache holds just the part of the geometry that one of them needs. */
void time_topo_clusters(const options *given, size_t batch);
void time_clue_clusters(const options *given, size_t batch);
/* The case that CLUE's authors time: their layer in `--points`, 100 times over. */
void time_clue_million(const options *given);
void time_network(const options *given, network_shape shape, int nodes, int edges, size_t batch);
void time_edge_scores(const options *given, int nodes, int edges, size_t batch);

#endif
