/* Reads an event's hits from CSV: TrackML's hits, or ACTS's space points or measurements. A file may hold
 * several events, and its "current" one is that at which the td_event_file stands. truth.h reads the truth
 * too. */
#ifndef TD_SRC_DATASETS_READ_H
#define TD_SRC_DATASETS_READ_H

#include "src/datasets/labelled.h"
#include "src/io/event_file.h"

/* Reads the hits of the current event, with their ids. If `more` is not NULL, the further columns that it
 * names are read into it, and the caller releases it with td_table_release. The caller frees `event` with
 * td_labelled_event_free. On failure it is zeroed. */
td_code td_read_current_hits(td_event_file *file, td_labelled_event *event, td_table *more, td_error *error);

/* Opens a file, reads it with td_read_current_hits, and closes it. Fails if it holds several events. */
td_code td_read_hits_and_columns(const char *path, td_labelled_event *event, td_table *more, td_error *error);

/* td_read_hits_and_columns, with no further columns. */
td_code td_read_hits(const char *path, td_labelled_event *event, td_error *error);
#endif
