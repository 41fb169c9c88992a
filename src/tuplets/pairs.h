/* The pairs of layers that the doublets of pixel_tracks may join. */
#ifndef TD_SRC_TUPLETS_PAIRS_H
#define TD_SRC_TUPLETS_PAIRS_H

#include "kernels/tuplets/args.h"
#include "src/detector/detector.h"

/* The pairs of layers that doublets may join. */
typedef struct {
    td_layer_pair *cuts;       /* [inner][outer], of the layers below; all zero for two that are not a pair */
    int layers[TD_MAX_LAYERS]; /* those of the detector that are in any pair, in its order */
    int layer_count, longest_path;
} td_layer_pairs;

/* Fills in zeroed pairs from model.json's "layer_pairs". If that is NULL, they join the pixel layers that a
 * straight track within the limits crosses one after another. The caller frees `cuts`, even on failure. */
td_code td_layer_pairs_load(td_layer_pairs *pairs, const td_detector *detector, json_t *list, float max_z0,
                            float max_eta, td_error *error);

#endif
