/* Labels and scores the edges of a graph by an event's truth. A "target" is as in selection.h. A "segment"
 * joins two of its hits on layers that it crosses one after the other. */
#ifndef TD_SRC_ANALYSIS_SCORING_SEGMENTS_H
#define TD_SRC_ANALYSIS_SCORING_SEGMENTS_H

#include "src/datasets/labelled.h"

/* What an edge truly is. Graph files store these numbers, so they must not change. */
typedef enum {
    TD_FALSE_EDGE,      /* its hits are not of one particle */
    TD_TARGET_SEGMENT,  /* a segment of a target */
    TD_OTHER_TRUE_EDGE, /* any other two hits of one particle */
    TD_UNKNOWN_EDGE,    /* the event's truth is partial, and does not say */
    TD_EDGE_LABELS
} td_edge_label;

/* An event's hits, linked in order along each particle. Its arrays have an entry for each hit. A particle is
 * known by its "owner", which is the lowest row among its hits. */
typedef struct {
    const td_labelled_event *event; /* borrowed */
    int32_t *owner;                 /* that of the hit's particle, or -1 for noise */
    int32_t *next;                  /* the particle's next hit, going away from its vertex; or -1 */
    int32_t *crossing;  /* how many layers its particle crossed before this one; -1 unless a target */
    int32_t *innermost; /* indexed by owner: the particle's hit nearest to its vertex */
    int64_t count;      /* the number of target segments */
} td_segments;

/* Links the hits of an event that has truth. The event must outlast `segments`. Call td_segments_free
 * afterwards, even on failure. */
td_code td_segments_find(const td_labelled_event *event, td_segments *segments, td_error *error);
void td_segments_free(td_segments *segments);

/* Writes the inner hits of all the target segments to `rows`, and then their outer hits: twice `count` in
 * all. */
void td_segments_list(const td_segments *segments, int32_t *rows);

/* The label of the edge between two rows of the event, which may come in either order. */
td_edge_label td_label_edge(const td_segments *segments, int32_t source, int32_t target);
/* Writes the labels of `count` edges. `ends` has their sources, and then their targets. */
void td_label_edges(const td_segments *segments, const int32_t *ends, int64_t count, uint8_t *labels);

/* The figures by which the acorn framework judges a graph. Edges of unknown truth are left out of the
 * purities. */
typedef struct {
    int64_t edges, segments;
    double kept;          /* the share of target segments that are in the graph */
    double efficiency;    /* the share of those whose score is above the cut */
    double purity;        /* the share of edges above the cut that are true */
    double masked_purity; /* the purity without the true edges that are not target segments */
} td_edge_figures;

/* Counts of edges, summed over events. Start with it zeroed. */
typedef struct {
    int64_t edges, segments, segments_in_graph;
    int64_t passed[TD_EDGE_LABELS]; /* edges above the cut, by td_edge_label */
} td_edge_counts;

/* Adds an event's edges to `counts`. No two may join the same hits, even in opposite directions. If `scores`
 * is NULL, every edge counts as above the cut. */
void td_count_edges(const td_segments *segments, const int32_t *source, const int32_t *target,
                    const float *scores, int64_t count, float cut, td_edge_counts *counts);
td_edge_figures td_score_edges(const td_edge_counts *counts);

#endif
