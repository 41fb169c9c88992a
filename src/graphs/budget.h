/* Limits the work and memory that one event may take in a graph builder. Kernels count what each event
 * spends, and the host refuses those that go over. */
#ifndef TD_SRC_GRAPHS_BUDGET_H
#define TD_SRC_GRAPHS_BUDGET_H

#include "kernels/graphs/budget_args.h"
#include "src/core/event.h"
#include "src/device/device.h"

/* What one event may spend. */
typedef struct {
    double work; /* "max_work": comparisons of hits, or of doublets */
    int pairs;   /* "max_pairs": pairs of hits held in memory */
} td_graph_limits;

/* At 36 bytes for each of a module map's doublets, these pairs take about 1 GB. */
#define TD_DEFAULT_GRAPH_LIMITS ((td_graph_limits){4e9, 30000000})

/* The rows of a table of td_setting that read a td_graph_limits. */
#define TD_GRAPH_LIMIT_SETTINGS(limits)                                                                      \
    {"max_work", TD_SETTING_DOUBLE, &(limits)->work, 1, 1e15},                                               \
    {                                                                                                        \
        "max_pairs", TD_SETTING_INT, &(limits)->pairs, 1, 1 << 30                                            \
    }

/* Starts a batch's budget, with a counter at zero for each event in the lane's scratch. */
td_graph_budget td_budget_open(td_lane *lane, td_graph_limits limits, size_t event_count);

static inline bool td_is_over_budget(const td_graph_budget *budget, td_graph_cost spent)
{
    return spent.work > budget->limit.work || spent.pairs > budget->limit.pairs;
}

/* Waits for the lane, and gives an error to each event that is over a limit. Returns what each event has
 * spent, in the lane's host scratch; or NULL if the lane has failed. */
td_graph_cost *td_budget_review(td_lane *lane, const td_graph_budget *budget, td_event *const *events,
                                size_t event_count);

/* Fails the lane if an array of `length` values is too long for 32-bit indices. The engine then tries the
 * batch again in smaller parts. Returns the lane's error code. */
td_code td_budget_check_length(td_lane *lane, uint64_t length);

#endif
