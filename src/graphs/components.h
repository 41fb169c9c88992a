#ifndef TD_SRC_GRAPHS_COMPONENTS_H
#define TD_SRC_GRAPHS_COMPONENTS_H

#include "src/device/device.h"

/* Labels each node with the lowest node of its connected component, in the lane's scratch. The caller sets
 * the edges of `graph`, and its scores and cut if it has them. */
const int32_t *td_find_components(td_lane *lane, td_component_args graph, int32_t nodes, int32_t edges);

#endif
