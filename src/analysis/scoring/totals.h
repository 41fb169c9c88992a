/* Sums scores over events. docs/reference/trackctl.md defines the figures. */
#ifndef TD_SRC_ANALYSIS_SCORING_TOTALS_H
#define TD_SRC_ANALYSIS_SCORING_TOTALS_H

#include <stdio.h>

#include "src/analysis/scoring/found.h"
#include "src/analysis/scoring/overview.h"
#include "src/analysis/scoring/resolutions.h"
#include "src/analysis/scoring/segments.h"
#include "src/analysis/scoring/vertex_score.h"

/* Set the first three members, and zero the rest. */
typedef struct {
    td_found_sort sort;
    const td_detector *detector; /* for seeds, as in td_score_seeds; borrowed, and may be NULL */
    float cut;                   /* for edges: the score that one must pass */

    int64_t events;
    td_score score;
    double targets_found, covered; /* `covered` is the sum of their completeness */
    td_residuals residuals;
    bool has_overview; /* the events' selection `needs_most_hits` */
    td_overview overview;
    td_edge_counts edges;
    td_vertex_score vertices;
} td_totals;

/* Adds one event. `found` must be of the totals' sort. */
td_code td_totals_add(td_totals *totals, const td_labelled_event *event, const td_found *found,
                      td_error *error);
/* Writes the figures as a JSON object. */
td_code td_totals_write(const td_totals *totals, FILE *stream, td_error *error);
void td_totals_release(td_totals *totals);

#endif
