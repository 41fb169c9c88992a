#include "src/graphs/components.h"

const int32_t *td_find_components(td_lane *lane, td_component_args graph, int32_t nodes, int32_t edges)
{
    TD_SCRATCH(lane, graph.parents, nodes);
    TD_SCRATCH(lane, graph.labels, nodes);
    td_launch(lane, TD_KERNEL_start_components, &graph, nodes);
    td_launch(lane, TD_KERNEL_join_components, &graph, edges);
    td_launch(lane, TD_KERNEL_label_components, &graph, nodes);
    return graph.labels;
}
