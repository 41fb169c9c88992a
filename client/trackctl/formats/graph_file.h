/* Writes an event's graph. docs/reference/trackctl.md describes the files. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_GRAPH_FILE_H
#define TD_CLIENT_TRACKCTL_FORMATS_GRAPH_FILE_H

#include <stdio.h>

#include "src/analysis/scoring/segments.h"
#include "src/gnn/export.h"

/* Writes the hits, edges, features and labels as a safetensors file. `segments` are the true edges, or NULL
 * for an event without truth. */
td_code graph_write_tensors(FILE *stream, const td_gnn *gnn, const td_labelled_event *event,
                            const td_exported_graph *graph, const td_segments *segments, td_error *error);
/* Writes a CSV row for each edge: the ids of its two hits, and its score, or 1 if there are no scores. */
void graph_write_csv(FILE *stream, const td_labelled_event *event, const td_exported_graph *graph);

#endif
