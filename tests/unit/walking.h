/* Runs track building on a graph that a test has drawn. */
#ifndef TD_TESTS_UNIT_WALKING_H
#define TD_TESTS_UNIT_WALKING_H

#include "src/tracks/walk.h"

typedef struct {
    int32_t nodes, edges;
    int32_t *source, *target;
    float *scores;
} scored_graph;

scored_graph new_graph(int32_t nodes, int32_t most_edges);
void add_scored_edge(scored_graph *graph, int32_t source, int32_t target, float score);
void free_scored_graph(scored_graph *graph);

/* They last until the test device's lane is next used. */
typedef struct {
    int32_t count;
    const int32_t *offsets, *hits;
    td_error error;
} walked;

enum { STRIP_BARREL = 7, STRIP_DISC }; /* layers with an error of 1 mm along their strips */

/* `settings` is a model's "tracks". `places` has each node's x, y, z and layer; if it is NULL, no two share a
 * layer. Checks that no node is in two tracks. */
walked walk_graph(const scored_graph *graph, const char *settings, const float (*places)[4]);
/* Whether one of the tracks has just these nodes, in this order or in any. */
bool has_track(const walked *tracks, const int32_t *nodes, int32_t count, bool in_order);

#endif
