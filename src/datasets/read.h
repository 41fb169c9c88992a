/* Reads an event's hits, from TrackML's CSV or ACTS's space points or measurements, and their truth. */
#ifndef TD_SRC_DATASETS_READ_H
#define TD_SRC_DATASETS_READ_H

#include "src/datasets/labelled.h"
#include "src/io/event_file.h"

/* Reads the hits of the event in hand and their ids, and the further columns that `more` names, if it is not
 * NULL. The caller releases that, and frees `event`, which is zeroed on failure. */
td_code td_read_current_hits(td_event_file *file, td_labelled_event *event, td_table *more, td_error *error);
/* The same, for a file that must hold one event. */
td_code td_read_hits_and_columns(const char *path, td_labelled_event *event, td_table *more, td_error *error);
td_code td_read_hits(const char *path, td_labelled_event *event, td_error *error);
#endif
