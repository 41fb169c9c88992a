/* Topological clustering of a batch. docs/reference/calorimeter.md describes it. */
#ifndef TD_SRC_CALO_CLUSTERS_H
#define TD_SRC_CALO_CLUSTERS_H

#include "kernels/calo/args.h"
#include "src/device/device.h"

/* The caller sets the geometry, thresholds and energies. After it, `labels`, `columns` and `first_cluster`
 * are queued on the lane, and `*first_cluster` is the last of those on the host. */
td_code td_find_topo_clusters(td_lane *lane, td_calo_args *args, int32_t event_count,
                              const int32_t **first_cluster);

#endif
