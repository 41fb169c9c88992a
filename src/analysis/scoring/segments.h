/* The truth about the edges of a graph. docs/reference/trackctl.md defines the terms. */
#ifndef TD_SRC_ANALYSIS_SCORING_SEGMENTS_H
#define TD_SRC_ANALYSIS_SCORING_SEGMENTS_H

#include "src/datasets/labelled.h"

/* Graph files hold these numbers. */
typedef enum {
    TD_FALSE_EDGE,
    TD_TARGET_SEGMENT, /* joins a target's hits on two layers that it crosses one after the other */
    TD_OTHER_TRUE_EDGE,
    TD_UNKNOWN_EDGE, /* only where truth is partial */
    TD_EDGE_LABELS
} td_edge_label;

typedef struct {
    const td_labelled_event *event; /* borrowed */
    /* By hit. A particle goes by the row of its first hit. */
    int32_t *owner;     /* or -1 */
    int32_t *next;      /* the owner's next hit from its vertex outward, or -1 */
    int32_t *crossing;  /* which of its target's layers the hit is on, from 0; or -1 */
    int32_t *innermost; /* by owner */
    int64_t count;      /* of target segments */
} td_segments;

/* Call td_segments_free afterwards, even on failure. */
td_code td_segments_find(const td_labelled_event *event, td_segments *segments, td_error *error);
void td_segments_free(td_segments *segments);
/* Writes the inner hits of all the target segments, then the outer hits. */
void td_segments_list(const td_segments *segments, int32_t *rows);

/* The ends may come in either order. */
td_edge_label td_label_edge(const td_segments *segments, int32_t source, int32_t target);

/* acorn's figures. Edges of unknown truth are left out of the purities. */
typedef struct {
    int64_t edges, segments;
    double kept;          /* target segments in the graph, of all */
    double efficiency;    /* target segments above the cut, of those in the graph */
    double purity;        /* true edges, of those above the cut */
    double masked_purity; /* likewise, leaving out true edges that are not target segments */
} td_edge_figures;

/* Sums over events. Start from zero. */
typedef struct {
    int64_t edges, segments, segments_in_graph;
    int64_t passed[TD_EDGE_LABELS];
} td_edge_counts;

/* Adds an event. Its edges must be distinct, whichever way they point. If `scores` is NULL, all are above the
 * cut. */
void td_count_edges(const td_segments *segments, const int32_t *source, const int32_t *target,
                    const float *scores, int64_t count, float cut, td_edge_counts *counts);
td_edge_figures td_score_edges(const td_edge_counts *counts);

#endif
