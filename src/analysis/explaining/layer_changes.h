/* The entries that a model's lists of layers would need, for it to search where a particle went. */
#ifndef TD_SRC_ANALYSIS_EXPLAINING_LAYER_CHANGES_H
#define TD_SRC_ANALYSIS_EXPLAINING_LAYER_CHANGES_H

#include "src/analysis/explaining/changes.h"
#include "src/core/model.h"

/* Adds a change for each such entry, not applied. The lists may have some of them already. */
td_code td_list_layer_changes(const td_finder_stage *stage, const td_model *model, td_model_settings settings,
                              const td_traced_particle *particle, td_change_list *list, td_error *error);

#endif
