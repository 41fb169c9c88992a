/* Topological clustering: groups a calorimeter's cells into clusters that grow from cells far above their
 * noise. docs/reference/calorimeter.md describes it. */
#ifndef TD_SRC_CALO_CLUSTERS_H
#define TD_SRC_CALO_CLUSTERS_H

#include "kernels/calo/args.h"
#include "src/device/device.h"

/* Clusters a batch. The caller sets the geometry, thresholds and energies of `args`. The results are its
 * `labels` and `columns`, in the lane's scratch, and may be only queued on return. `*first_cluster` is on the
 * host: each event's first cluster, then their total. */
td_code td_find_topo_clusters(td_lane *lane, td_calo_args *args, int32_t event_count,
                              const int32_t **first_cluster);

#endif
