/* The host's side of a graph builder's limits on work and memory. */
#ifndef TD_SRC_GRAPHS_BUDGET_H
#define TD_SRC_GRAPHS_BUDGET_H

#include "kernels/graphs/budget_args.h"
#include "src/core/event.h"
#include "src/device/device.h"

/* A builder's "max_work" and "max_pairs". */
typedef struct {
    double work;
    int pairs;
} td_graph_limits;

#define TD_DEFAULT_GRAPH_LIMITS ((td_graph_limits){4e9, 30000000})
#define TD_GRAPH_LIMIT_SETTINGS(limits)                                                                      \
    {"max_work", TD_SETTING_DOUBLE, &(limits)->work, 1, 1e15},                                               \
    {                                                                                                        \
        "max_pairs", TD_SETTING_INT, &(limits)->pairs, 1, 1 << 30                                            \
    }

/* A budget of which nothing is spent. */
td_graph_budget td_budget_open(td_lane *lane, td_graph_limits limits, size_t event_count);

static inline bool td_is_over_budget(const td_graph_budget *budget, td_graph_cost spent)
{
    return spent.work > budget->limit.work || spent.pairs > budget->limit.pairs;
}

/* Waits, and gives each event that is over a limit its error. Returns what each has spent, in host scratch,
 * or NULL if the lane has failed. */
td_graph_cost *td_budget_review(td_lane *lane, const td_graph_budget *budget, td_event *const *events,
                                size_t event_count);

/* Fails the lane if a batch needs an array too long for 32-bit indices. Its events are then run one by one.
 */
td_code td_budget_check_length(td_lane *lane, uint64_t length);

#endif
