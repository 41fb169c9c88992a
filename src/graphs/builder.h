/* What a way of building graphs from hits provides. A model chooses one by the "method" of its "graph". */
#ifndef TD_SRC_GRAPHS_BUILDER_H
#define TD_SRC_GRAPHS_BUILDER_H

#include "src/hits/columns.h"

/* Directed edges between rows of the batch, in device memory. They may come in any order, and repeat. An edge
 * whose source is negative is passed over. */
typedef struct {
    int32_t count;
    const int32_t *source, *target;
} td_edge_list;

typedef struct {
    const char *method;

    /* `settings` is "graph" less "method". The detector outlives the state. The model's hit inputs are
     * declared already; a builder may require or add one. `unload` is also called after a failure, if
     * `*state` is set. */
    td_code (*load)(td_model *model, const td_detector *detector, json_t *settings, void **state,
                    td_error *error);
    void (*unload)(void *state);

    /* As for a kind. */
    td_code (*place)(const void *state, td_device *device, void **resident, td_error *error);
    void (*evict)(const void *state, td_device *device, void *resident);

    /* An event that is over a limit gets its own error, and any edges that it has are passed over. A failure
     * of the whole batch is left in `lane->error`, and returned. */
    td_code (*build)(const void *state, const void *resident, td_lane *lane, td_event *const *events,
                     const td_hit_batch *hits, td_edge_list *edges);
} td_graph_builder;

/* The range of the "radius" within which metric learning looks for a hit's neighbours. */
#define TD_LEAST_SEARCH_RADIUS 1e-6
#define TD_MOST_SEARCH_RADIUS 10.0

extern const td_graph_builder td_geometric_builder, td_module_map_builder, td_metric_learning_builder;

#endif
