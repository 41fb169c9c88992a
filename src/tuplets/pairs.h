/* The pairs of layers that the doublets of pixel_tracks may join. */
#ifndef TD_SRC_TUPLETS_PAIRS_H
#define TD_SRC_TUPLETS_PAIRS_H

#include "kernels/tuplets/args.h"
#include "src/detector/detector.h"

/* The pairs of layers that doublets may join. */
typedef struct {
    td_layer_pair *cuts;       /* [inner][outer], counted in `layers`; all zero for two that are not a pair */
    int layers[TD_MAX_LAYERS]; /* the detector's index of each layer that is in a pair, in rising order */
    int layer_count, longest_path; /* the second is the most layers that a track can have */
} td_layer_pairs;

/* Fills in zeroed pairs from a model's "layer_pairs". If `list` is NULL, it pairs the pixel layers that any
 * straight track within `max_z0` and `max_eta` crosses one after the other. The caller frees `pairs->cuts`,
 * even on failure. */
td_code td_layer_pairs_load(td_layer_pairs *pairs, const td_detector *detector, json_t *list, float max_z0,
                            float max_eta, td_error *error);

#endif
