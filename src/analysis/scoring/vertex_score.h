/* Scores vertices against truth, by their z alone. docs/reference/vertices.md defines the figures. */
#ifndef TD_SRC_ANALYSIS_SCORING_VERTEX_SCORE_H
#define TD_SRC_ANALYSIS_SCORING_VERTEX_SCORE_H

#include "src/datasets/labelled.h"

/* Sums over events. Start from zero. */
typedef struct {
    int64_t events, vertices, targets;
    int64_t found, merged, fakes; /* vertices with one or more targets; with two or more; near no collision */
    int64_t right_hardest;        /* events */
} td_vertex_score;

/* Adds an event. `z` has the hardest vertex first. */
td_code td_score_vertices(const td_labelled_event *event, const float *z, int64_t count,
                          td_vertex_score *score, td_error *error);

#endif
