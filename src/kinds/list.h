/* The kinds, each of which is defined in the file of its name. */
#ifndef TD_SRC_KINDS_LIST_H
#define TD_SRC_KINDS_LIST_H

#include "src/core/kind.h"

extern const td_kind td_echo_kind, td_seeds_kind, td_edge_scores_kind, td_gnn_tracks_kind, td_ftf_tracks_kind,
    td_pixel_hits_kind, td_pixel_tracks_kind, td_vertices_kind, td_topo_clusters_kind, td_track_fit_kind,
    td_all_tracks_kind, td_clue_clusters_kind;

#endif
