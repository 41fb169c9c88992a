/* Searches for a few changes that get a particle through a stage, and for how far each must go. It only asks
 * the finder whether the particle passes, so what it finds is true of the finder, whatever its cuts are. */
#ifndef TD_SRC_ANALYSIS_EXPLAINING_REMEDY_H
#define TD_SRC_ANALYSIS_EXPLAINING_REMEDY_H

#include "src/analysis/explaining/changes.h"
#include "src/analysis/explaining/experiment.h"

typedef struct {
    td_experiment *experiment;
    const td_finder_stage *stage;
    json_t *base; /* the changes that every run has */
    td_change_list *changes;
} td_remedy_search;

/* Sets `*passes` to whether the particle gets through the stage with the changes that are applied. */
td_code td_try_changes(const td_remedy_search *search, bool *passes, td_error *error);

/* For a particle that does not. If `*is_found`, it leaves applied some changes with which it does, and of
 * which none can be spared. Each number is then `needed` to three digits, and has a rounder `value`. */
td_code td_find_remedy(const td_remedy_search *search, bool *is_found, td_error *error);

#endif
