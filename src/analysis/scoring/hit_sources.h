/* Ties the hits that a model made from cells to the true hits that fired those cells. */
#ifndef TD_SRC_ANALYSIS_SCORING_HIT_SOURCES_H
#define TD_SRC_ANALYSIS_SCORING_HIT_SOURCES_H

#include "src/datasets/cells.h"

/* Sets each made hit's entry of `ids` to the `hit_id` that gave its cluster the most charge. The cells must
 * have those ids. The tensors are the model's outputs cell_cluster and hit_clusters. */
td_code td_find_hit_sources(const td_cells *cells, const td_tensor *clusters_of_cells,
                            const td_tensor *clusters_of_hits, int64_t *ids, td_error *error);

#endif
