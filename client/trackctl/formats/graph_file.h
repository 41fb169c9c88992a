/* Writes an event's graph. docs/reference/trackctl.md describes the files. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_GRAPH_FILE_H
#define TD_CLIENT_TRACKCTL_FORMATS_GRAPH_FILE_H

#include <zlib.h>

#include "src/analysis/scoring/segments.h"
#include "src/gnn/export.h"

/* `segments` is NULL for an event without truth. */
td_code graph_write_tensors(gzFile stream, const td_gnn *gnn, const td_labelled_event *event,
                            const td_exported_graph *graph, const td_segments *segments, td_error *error);
void graph_write_csv(gzFile stream, const td_labelled_event *event, const td_exported_graph *graph);

#endif
