/* A graph builder joins hits that may follow each other on a track. This is the table that each way of doing
 * so fills in. A model chooses one by the "method" of its "graph". */
#ifndef TD_SRC_GRAPHS_BUILDER_H
#define TD_SRC_GRAPHS_BUILDER_H

#include "src/hits/columns.h"

/* Directed edges between rows of a batch's hits, in device memory. They may come in any order, and may
 * repeat. An edge whose source is negative is ignored. */
typedef struct {
    int32_t count;
    const int32_t *source, *target;
} td_edge_list;

typedef struct {
    const char *method; /* its name in a model's settings */

    /* Reads `settings`, which is the model's "graph" without the keys that all builders share, into a new
     * `*state`. The detector outlasts the state. The model's hit inputs are declared already, and a builder
     * may require an optional one or add another. `unload` is called after a failure too, if `*state` is
     * set. */
    td_code (*load)(td_model *model, const td_detector *detector, json_t *settings, void **state,
                    td_error *error);
    void (*unload)(void *state);

    /* `place` copies the builder's tables to a device, and `evict` frees them. `evict` is called after a
     * failure too, if `*resident` is set. */
    td_code (*place)(const void *state, td_device *device, void **resident, td_error *error);
    void (*evict)(const void *state, td_device *device, void *resident);

    /* Lists a batch's edges, in the lane's scratch. An event that is over a limit gets its own error, and any
     * edges that it has are ignored. A failure of the whole batch is left in `lane->error`, and returned. */
    td_code (*build)(const void *state, const void *resident, td_lane *lane, td_event *const *events,
                     const td_hit_batch *hits, td_edge_list *edges);
} td_graph_builder;

/* The range of the "radius" within which metric learning looks for a hit's neighbours. */
#define TD_LEAST_SEARCH_RADIUS 1e-6
#define TD_MOST_SEARCH_RADIUS 10.0

extern const td_graph_builder td_geometric_builder, td_module_map_builder, td_metric_learning_builder;

#endif
