/* acorn's InteractionGNN2 with seeded random weights, and graphs to run it on. */
#ifndef TD_TESTS_SUPPORT_RANDOM_NETWORK_H
#define TD_TESTS_SUPPORT_RANDOM_NETWORK_H

#include "tests/support/served.h"

typedef struct {
    int width, steps;
    const char *precision;
    bool concat, event_norm, undirected;
} network_shape;

/* It has 4 node features, 6 edge features, and MLPs of three layers. */
served serve_random_network(network_shape shape, td_device *device);
/* Makes an empty folder into that model's, and adds a graph.safetensors. */
void write_random_network(network_shape shape, int64_t nodes, int64_t edges, const char *folder);

/* Like a real one, its edges are in order of their sources, and end within a tenth of the nodes from there.
 */
typedef struct {
    td_tensor tensors[2];
} random_graph;

random_graph make_graph(uint64_t seed, int64_t nodes, int64_t edges);
void free_graph(random_graph *graph);

#endif
