#include "src/kinds/list.h"

const td_kind *const td_kinds[TD_MAX_KINDS + 1] = {
    &td_echo_kind,          &td_seeds_kind,      &td_edge_scores_kind,  &td_gnn_tracks_kind,
    &td_ftf_tracks_kind,    &td_pixel_hits_kind, &td_pixel_tracks_kind, &td_vertices_kind,
    &td_topo_clusters_kind, &td_track_fit_kind,  &td_all_tracks_kind,   &td_clue_clusters_kind};
