/* Every kernel that a device's `launch` can run. Their bodies are in kernels/bodies.h.
 *
 *   ITEM(name, arguments, grain)            void td_name(const arguments *, int64_t item)
 *   WIDE(name, arguments, grain, scratch)   void td_name(const arguments *, int64_t item, scratch *)
 *
 * kernels/vector.h explains the two sorts. A launch calls the function once for each item, in any order.
 * `grain` is the number of items that a CPU thread takes at a time.
 * `scratch` is on the stack of a CPU thread, or in the shared memory of a warp; it is not initialised. */
#ifndef TD_KERNELS_LIST_H
#define TD_KERNELS_LIST_H

#include "kernels/calo/args.h"
#include "kernels/cells/args.h"
#include "kernels/clue/args.h"
#include "kernels/fit/args.h"
#include "kernels/following/args.h"
#include "kernels/graphs/graph_args.h"
#include "kernels/graphs/hit_feature_args.h"
#include "kernels/graphs/module_map_args.h"
#include "kernels/graphs/neighbour_args.h"
#include "kernels/network/fixed_args.h"
#include "kernels/network/gate_args.h"
#include "kernels/passes/args.h"
#include "kernels/seeds/args.h"
#include "kernels/tracks/walk_args.h"
#include "kernels/tuplets/args.h"
#include "kernels/vertices/args.h"

typedef char td_no_scratch;

#define TD_KERNELS(ITEM, WIDE)                                                                               \
    ITEM(key_cell, td_cell_args, 32768)                                                                      \
    ITEM(flag_runs, td_cell_args, 32768)                                                                     \
    ITEM(start_runs, td_cell_args, 32768)                                                                    \
    ITEM(measure_run, td_cell_args, 8192)                                                                    \
    ITEM(link_run, td_cell_args, 8192)                                                                       \
    ITEM(flag_clusters, td_cell_args, 32768)                                                                 \
    ITEM(number_runs, td_cell_args, 32768)                                                                   \
    ITEM(measure_cluster, td_cell_args, 8192)                                                                \
    ITEM(count_strip_pairs, td_cell_args, 8192)                                                              \
    ITEM(count_points, td_cell_args, 4096)                                                                   \
    ITEM(tally_points, td_cell_args, 4096)                                                                   \
    ITEM(write_points, td_cell_args, 4096)                                                                   \
    ITEM(name_cell, td_cell_args, 32768)                                                                     \
    ITEM(join_edge, td_join_args, 65536)                                                                     \
    ITEM(flag_hub, td_hub_args, 65536)                                                                       \
    ITEM(node_features, td_feature_args, 4096)                                                               \
    WIDE(edge_helices, td_feature_args, 128, td_feature_scratch)                                             \
    WIDE(edge_features, td_feature_args, 128, td_feature_scratch)                                            \
    WIDE(chunk_moments, td_event_norm_args, 16, td_no_scratch)                                               \
    ITEM(event_moments, td_event_norm_args, 64)                                                              \
    WIDE(normalise_chunk, td_event_norm_args, 16, td_no_scratch)                                             \
    ITEM(flag_kept_edge, td_gate_args, 32768)                                                                \
    ITEM(list_kept_node, td_gate_args, 32768)                                                                \
    ITEM(list_kept_edge, td_gate_args, 32768)                                                                \
    WIDE(copy_kept_row, td_kept_row_args, 8192, td_no_scratch)                                               \
    ITEM(place_kept_score, td_kept_score_args, 32768)                                                        \
    ITEM(edge_score, td_score_args, 8192)                                                                    \
    ITEM(fixed_stage, td_fixed_stage_args, 256)                                                              \
    ITEM(fixed_score, td_fixed_score_args, 8192)                                                             \
    WIDE(find_polar, td_polar_args, 1024, td_no_scratch)                                                     \
    ITEM(gather_columns, td_gather_args, 8192)                                                               \
    ITEM(begin_track, td_fit_args, 2048)                                                                     \
    WIDE(fit_candidates, td_fit_args, 1, td_no_scratch)                                                      \
    WIDE(fit_electrons, td_fit_args, 1, td_no_scratch)                                                       \
    ITEM(write_track, td_fit_args, 4096)                                                                     \
    ITEM(count_hit_uses, td_fit_args, 4096)                                                                  \
    ITEM(write_details, td_fit_args, 4096)                                                                   \
    ITEM(describe_hit, td_tuplet_args, 4096)                                                                 \
    WIDE(find_doublets, td_tuplet_args, 1, td_doublet_scratch)                                               \
    WIDE(link_doublets, td_tuplet_args, 1, td_link_scratch)                                                  \
    ITEM(mark_shortcuts, td_tuplet_args, 4096)                                                               \
    ITEM(mark_continued, td_tuplet_args, 4096)                                                               \
    ITEM(count_tuplets, td_tuplet_args, 4096)                                                                \
    ITEM(tally_tuplets, td_tuplet_args, 32768)                                                               \
    ITEM(write_tuplets, td_tuplet_args, 4096)                                                                \
    WIDE(fit_tuplets, td_tuplet_args, 16, td_no_scratch)                                                     \
    ITEM(judge_tuplet, td_tuplet_args, 8192)                                                                 \
    WIDE(merge_overlaps, td_tuplet_args, 512, td_no_scratch)                                                 \
    ITEM(tally_pixel_tracks, td_tuplet_args, 4096)                                                           \
    ITEM(write_pixel_track, td_tuplet_args, 4096)                                                            \
    ITEM(start_nodes, td_graph_order_args, 32768)                                                            \
    ITEM(mark_nodes, td_graph_order_args, 32768)                                                             \
    ITEM(number_nodes, td_graph_order_args, 32768)                                                           \
    ITEM(renumber_edges, td_graph_order_args, 32768)                                                         \
    ITEM(flag_distinct, td_graph_order_args, 32768)                                                          \
    ITEM(write_distinct, td_graph_order_args, 32768)                                                         \
    ITEM(tally_edges, td_graph_order_args, 32768)                                                            \
    ITEM(add_reverses, td_reverse_args, 32768)                                                               \
    ITEM(start_components, td_component_args, 32768)                                                         \
    ITEM(join_components, td_component_args, 32768)                                                          \
    ITEM(label_components, td_component_args, 32768)                                                         \
    WIDE(classify_cells, td_calo_args, 4096, td_no_scratch)                                                  \
    ITEM(list_nodes, td_calo_args, 4096)                                                                     \
    ITEM(join_cells, td_calo_args, 8192)                                                                     \
    ITEM(bid_strength, td_calo_args, 32768)                                                                  \
    ITEM(bid_seed, td_calo_args, 32768)                                                                      \
    ITEM(list_found, td_calo_args, 32768)                                                                    \
    ITEM(number_cluster, td_calo_args, 32768)                                                                \
    ITEM(claim_cells, td_calo_args, 8192)                                                                    \
    ITEM(settle_cells, td_calo_args, 8192)                                                                   \
    WIDE(mark_runs, td_calo_args, 8192, td_no_scratch)                                                       \
    ITEM(sum_runs, td_calo_args, 2048)                                                                       \
    ITEM(sum_cluster, td_calo_args, 4096)                                                                    \
    ITEM(key_clue_point, td_clue_args, 32768)                                                                \
    ITEM(place_clue_point, td_clue_args, 32768)                                                              \
    ITEM(price_clue_block, td_clue_args, 4096)                                                               \
    WIDE(find_clue_densities, td_clue_args, 128, td_no_scratch)                                              \
    WIDE(link_clue_points, td_clue_args, 128, td_clue_scratch)                                               \
    ITEM(tally_clue_seeds, td_clue_args, 32768)                                                              \
    ITEM(label_clue_point, td_clue_args, 32768)                                                              \
    ITEM(sum_clue_cluster, td_clue_args, 2048)                                                               \
    WIDE(describe_tracks, td_vertex_args, 256, td_no_scratch)                                                \
    ITEM(place_track, td_vertex_args, 32768)                                                                 \
    WIDE(find_densities, td_vertex_args, 32, td_no_scratch)                                                  \
    ITEM(link_track, td_vertex_args, 8192)                                                                   \
    ITEM(fit_cluster, td_vertex_args, 8192)                                                                  \
    ITEM(list_candidates, td_vertex_args, 32768)                                                             \
    WIDE(choose_vertices, td_vertex_args, 64, td_no_scratch)                                                 \
    ITEM(fit_vertex, td_vertex_args, 8192)                                                                   \
    ITEM(write_vertex, td_vertex_args, 8192)                                                                 \
    ITEM(raise_lone_edge, td_walk_args, 32768)                                                               \
    ITEM(walk_component, td_walk_args, 2048)                                                                 \
    ITEM(write_candidate, td_walk_args, 32768)                                                               \
    ITEM(tally_candidates, td_walk_args, 32768)                                                              \
    ITEM(flag_overflow, td_walk_args, 32768)                                                                 \
    ITEM(gather_map_hit, td_module_map_args, 16384)                                                          \
    WIDE(complete_map_hits, td_module_map_args, 1024, td_no_scratch)                                         \
    WIDE(count_map_doublets, td_module_map_args, 16, td_no_scratch)                                          \
    WIDE(store_map_doublets, td_module_map_args, 16, td_no_scratch)                                          \
    WIDE(join_map_doublets, td_module_map_args, 16, td_no_scratch)                                           \
    ITEM(write_map_edge, td_module_map_args, 65536)                                                          \
    ITEM(find_grid_cell, td_neighbour_args, 4096)                                                            \
    ITEM(gather_grid_position, td_neighbour_args, 16384)                                                     \
    WIDE(sort_grid_cell, td_neighbour_args, 256, td_no_scratch)                                              \
    WIDE(find_neighbours, td_neighbour_args, 32, td_candidate_scratch)                                       \
    ITEM(point_outward, td_neighbour_args, 32768)                                                            \
    ITEM(bin_any_hit, td_follow_args, 8192)                                                                  \
    ITEM(place_hit, td_follow_args, 8192)                                                                    \
    ITEM(key_seed, td_follow_args, 8192)                                                                     \
    ITEM(start_seed, td_follow_args, 8192)                                                                   \
    ITEM(bid_for_seed_hits, td_follow_args, 8192)                                                            \
    ITEM(activate_seed, td_follow_args, 8192)                                                                \
    ITEM(vote_for_z0, td_contest_args, 8192)                                                                 \
    ITEM(weigh_z0, td_contest_args, 8192)                                                                    \
    ITEM(bid_for_track_hits, td_contest_args, 8192)                                                          \
    ITEM(accept_track, td_contest_args, 8192)                                                                \
    ITEM(enter_followed, td_follow_args, 8192)                                                               \
    ITEM(drop_shared_hits, td_follow_args, 8192)                                                             \
    ITEM(write_followed, td_follow_args, 8192)                                                               \
    ITEM(tally_followed, td_follow_args, 8192)                                                               \
    WIDE(follow_seeds, td_follow_args, 1, td_follow_scratch)                                                 \
    ITEM(flag_leftover, td_pass_args, 65536)                                                                 \
    ITEM(list_leftover, td_pass_args, 65536)                                                                 \
    ITEM(copy_leftover, td_pass_args, 32768)                                                                 \
    ITEM(collect_track, td_pass_args, 4096)                                                                  \
    ITEM(measure_collected, td_pass_args, 32768)                                                             \
    ITEM(sort_collected, td_pass_args, 8192)                                                                 \
    WIDE(find_phi, td_seed_args, 1024, td_no_scratch)                                                        \
    ITEM(find_bin, td_seed_args, 32768)                                                                      \
    ITEM(sort_hit, td_seed_args, 8192)                                                                       \
    WIDE(measure_layer, td_seed_args, 64, td_element_scratch)                                                \
    WIDE(search_seeds, td_seed_args, 1, td_bundle_columns)                                                   \
    WIDE(chain_seeds, td_seed_args, 16, td_chain_columns)                                                    \
    ITEM(claim_hits, td_seed_args, 4096)                                                                     \
    ITEM(select_seeds, td_seed_args, 4096)                                                                   \
    ITEM(write_seeds, td_seed_args, 4096)                                                                    \
    ITEM(write_seed_edges, td_seed_args, 4096)                                                               \
    ITEM(tally_seeds, td_seed_args, 4096)

#define TD_KERNEL_ID(name, ...) TD_KERNEL_##name,
typedef enum { TD_KERNELS(TD_KERNEL_ID, TD_KERNEL_ID) TD_KERNEL_COUNT } td_kernel;

#endif
