/* The parts of an explanation, as JSON. Each function returns a new value, or NULL if memory runs out. */
#ifndef TD_SRC_ANALYSIS_EXPLAINING_REPORT_H
#define TD_SRC_ANALYSIS_EXPLAINING_REPORT_H

#include "src/analysis/explaining/changes.h"
#include "src/analysis/explaining/experiment.h"

/* A particle's truth. */
json_t *td_report_particle(const td_labelled_event *event, const td_particle *particle);

/* The particle's hits, each with the first seed or track of the answer that has it. */
json_t *td_report_hits(const td_traced_particle *particle, const td_watched_answer *answer);

/* A change that is part of a remedy. */
json_t *td_report_loss(const td_finder_stage *stage, const td_change *change);

/* The answer's figures for the whole event. With `lists_missed`, it has the targets that were not found too.
 * It is NULL after any failure. */
json_t *td_report_score(const td_labelled_event *event, const td_watched_answer *answer, bool lists_missed);

#endif
