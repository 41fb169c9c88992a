/* Scores vertices against an event's truth, by their z alone. A "target" is a collision with three or more
 * hard primaries. docs/reference/vertices.md defines the figures. */
#ifndef TD_SRC_ANALYSIS_SCORING_VERTEX_SCORE_H
#define TD_SRC_ANALYSIS_SCORING_VERTEX_SCORE_H

#include "src/datasets/labelled.h"

/* Counts that are summed over events. Start with it zeroed. */
typedef struct {
    int64_t events, vertices, targets;
    int64_t found;         /* vertices with at least one target */
    int64_t merged;        /* vertices with two or more */
    int64_t fakes;         /* vertices with no collision near */
    int64_t right_hardest; /* events whose first vertex is at the hardest target */
} td_vertex_score;

/* Adds an event to `score`. `z` has the positions of its `count` vertices in mm, the hardest first. */
td_code td_score_vertices(const td_labelled_event *event, const float *z, int64_t count,
                          td_vertex_score *score, td_error *error);

#endif
