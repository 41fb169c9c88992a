/* What an event has cost a graph builder so far, and what it may cost. */
#ifndef TD_KERNELS_GRAPHS_BUDGET_ARGS_H
#define TD_KERNELS_GRAPHS_BUDGET_ARGS_H

#include <stdint.h>

#include "kernels/max_elements.h"

/* Work is counted in pairs compared. Starting a run of them costs this many more, on every device. */
enum { TD_RUN_WORK = 16 };

/* The hits of one module may take this much work, or this share of the limit if that is more. */
enum { TD_FREE_MODULE_WORK = 125000000, TD_MODULE_WORK_SHARE = 32 };

typedef struct {
    uint64_t work;
    uint64_t pairs; /* of hits: those that are found, and take memory */
} td_graph_cost;

typedef struct {
    td_graph_cost limit;
    td_graph_cost *spent; /* by event */
} td_graph_budget;

#endif
