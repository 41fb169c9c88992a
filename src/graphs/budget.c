#include "src/graphs/budget.h"

#include <inttypes.h>

td_graph_budget td_budget_open(td_lane *lane, td_graph_limits limits, size_t event_count)
{
    td_graph_budget budget = {{(uint64_t)limits.work, (uint64_t)limits.pairs}};
    TD_FILLED(lane, budget.spent, 0, event_count);
    return budget;
}

td_graph_cost *td_budget_review(td_lane *lane, const td_graph_budget *budget, td_event *const *events,
                                size_t event_count)
{
    td_graph_cost *spent = NULL;
    TD_HOST_SCRATCH(lane, spent, event_count);
    lane->device->ops->download(lane, spent, budget->spent, event_count * sizeof *spent);
    if (lane->device->ops->wait(lane) != TD_OK)
        return NULL;
    /* Work stops at whichever limit it meets first, which can vary; so the message names both. */
    for (size_t i = 0; i < event_count; i++)
        if (!events[i]->error.code && td_is_over_budget(budget, spent[i]))
            td_error_set(
                &events[i]->error, TD_RESOURCE_EXHAUSTED,
                "the event's hits are so crowded that its graph needs more than the model's max_work "
                "of %" PRIu64 " comparisons, one module's share of that, or its max_pairs of %" PRIu64
                " pairs of hits",
                budget->limit.work, budget->limit.pairs);
    return spent;
}

td_code td_budget_check_length(td_lane *lane, uint64_t length)
{
    if (!lane->error.code && length > INT32_MAX - 2 * TD_MAX_ELEMENTS)
        td_error_set(&lane->error, TD_RESOURCE_EXHAUSTED,
                     "out of memory: building the graph needs an array of %" PRIu64 " values", length);
    return lane->error.code;
}
