/* Finds the connected components of a graph on a device. Tracks, vertices and clusters of cells all use
 * it. */
#ifndef TD_SRC_GRAPHS_COMPONENTS_H
#define TD_SRC_GRAPHS_COMPONENTS_H

#include "src/device/device.h"

/* Queues the search, and returns each node's label in the lane's scratch. The label is the lowest node of its
 * component. The caller sets the edges of `graph`. If it also sets scores and a cut, only edges above the cut
 * join nodes. */
const int32_t *td_find_components(td_lane *lane, td_component_args graph, int32_t nodes, int32_t edges);

#endif
