/* The limits on what building one event's graph may cost, and what it has cost so far. */
#ifndef TD_KERNELS_GRAPHS_BUDGET_ARGS_H
#define TD_KERNELS_GRAPHS_BUDGET_ARGS_H

#include <stdint.h>

#include "kernels/max_elements.h"

/* Work is counted in pairs of hits compared. Starting a loop over such pairs costs this much more, on every
 * device. */
enum { TD_RUN_WORK = 16 };

/* The hits of one module may take TD_FREE_MODULE_WORK, or 1 / TD_MODULE_WORK_SHARE of the event's limit if
 * that is more. */
enum { TD_FREE_MODULE_WORK = 125000000, TD_MODULE_WORK_SHARE = 32 };

typedef struct {
    uint64_t work;
    uint64_t pairs; /* of hits that are found, and so take memory */
} td_graph_cost;

typedef struct {
    td_graph_cost limit;
    td_graph_cost *spent; /* by event */
} td_graph_budget;

#endif
