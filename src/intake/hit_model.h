/* What every kind that takes hits shares: its detector, its optional intake of cells or features, the search
 * for the beam line, and its start-up event. */
#ifndef TD_SRC_INTAKE_HIT_MODEL_H
#define TD_SRC_INTAKE_HIT_MODEL_H

#include "src/datasets/labelled.h"
#include "src/hits/columns.h"

/* For a kind's `load`: takes "detector", "max_hits", "cells" and "feature_names" out of a model's settings,
 * and gives the model its intake. The caller frees the detector. Even with "cells", the kind's `check` and
 * `run` see only hits. */
td_code td_hits_load(td_model *model, json_t *settings, td_detector **detector, int *max_hits,
                     td_error *error);

/* For a kind's `sample`: a few tracks, crowded about the seam at phi = pi so that there are fakes to reject.
 * It has every column of hits that the model requires. */
td_code td_hits_sample(const td_model *model, td_event *sample);
/* The same, with the simulated event that it was made from. Unless this fails, the caller frees that. */
td_code td_hits_sample_with_truth(const td_model *model, td_event *sample, td_labelled_event *simulated);

#endif
